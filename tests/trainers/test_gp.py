"""Programs against a recursive interpreter, and GP's operators and shortcuts."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gym_robust_nav import NAVIGATION
from gym_robust_nav._native.records import BATCH
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.tasks.navigation import Navigation
from gym_robust_nav.tasks.navigation.step import MOVE_COST
from tests.oracles import programs as oracle
from tests.trainers.small import small_trainer
from trainers.env import TrainingEnv
from trainers.fitness import Setup
from trainers.gp import breed
from trainers.gp.config import GPSettings
from trainers.gp.controller import Programs
from trainers.gp.genome import check_trees
from trainers.gp.program import Program

# Arrivals, bumps and cycles all happen within a thousand steps.
ROOM = {"observation": "paper", "size": (200, 160), "coverage": 0.1, "disturbance": 0.5}
CHANGES = {
    "steady": {},
    "rays": {"observation": "rays"},
    "new layouts": {"layout": None},
    "drift": {"drift_every": 7},
    "delay": {"faults": [{"kind": "delay", "sensor": 1, "steps": 3}]},
    "frozen": {"faults": [{"kind": "frozen", "sensor": 1, "start": (0, 60), "stop": 200}]},
    "random sensor": {"faults": [{"kind": "dropout", "sensor": "random", "probability": 0.3}]},
}


def trees(levels):
    leaf = st.sampled_from(list(oracle.ACTIONS))
    if levels == 1:
        return leaf
    below = trees(levels - 1)
    return st.one_of(
        leaf,
        st.tuples(st.sampled_from(["if-and", "if-or"]), below, below, below, below).map(list),
        st.tuples(st.just("if-not"), below, below, below).map(list),
    )


def as_tree(symbols):
    return Program(symbols).to_dict()["tree"]


@pytest.fixture(scope="module")
def population():
    """Good programs, their children, and random ones."""
    trainer = small_trainer("gp", parents=12, max_episode_steps=1_000, **ROOM)
    generator = np.random.default_rng(0)
    first = breed.random_programs(trainer.settings, np.random.default_rng(0))
    for generation in range(8):
        trainer.step(generation, generator)
    trees = breed.breed(trainer.ranked, trainer.settings, generator)
    return np.concatenate([trees[:4], trees[12::8], first[:20]])


@given(trees(5), st.integers(0, 2**32))
def test_the_policy_acts_like_the_interpreter(tree, seed):
    program = Program.from_dict({"tree": tree})
    assert program.to_dict() == {"tree": tree}
    senses = np.random.default_rng(seed).choice([0, 0.5, 0.51, 1], (100, 2))
    policy, interpreter = program.policy(), oracle.for_ever(tree)
    policy.reset([0])
    expected = [next(interpreter), *map(interpreter.send, senses[1:])]
    assert [policy.act(row[None], np.zeros(1))[0] for row in senses] == expected


@pytest.mark.parametrize("change", CHANGES)
def test_rollouts_score_like_the_interpreter_in_gymnasium(population, change):
    keywords, limit = ROOM | CHANGES[change], 997
    steady = not {"faults", "drift_every"} & set(keywords)
    evaluator = TrainingEnv(NAVIGATION, keywords, limit, 2).evaluator(
        [Setup(disturbance=0), Setup()]
    )
    evaluator.begin(np.array([3, 2**63 + 5], np.uint64))
    results = evaluator.run(Programs(population, Navigation(**keywords)).controller)

    env = gym.make(NAVIGATION, limit, **keywords)
    for symbols, played in zip(population, results, strict=True):
        for episode, seed, disturbance in zip(played, (3, 2**63 + 5), (0, 0.5), strict=True):
            f, *rest = oracle.play(as_tree(symbols), env, seed, {"disturbance": disturbance})
            assert -episode["score"] / MOVE_COST == pytest.approx(f, abs=1e-4)
            assert [episode["steps"], episode["success"]] == rest
    assert not results["success"].all()
    if steady:
        assert results["success"].any()
        assert results["simulated"].sum() < results["steps"].sum()  # cycles were skipped


@pytest.mark.parametrize("change", CHANGES)
def test_an_episode_goes_the_same_among_hundreds_as_alone(population, change):
    keywords = ROOM | CHANGES[change]
    programs = Programs(population, Navigation(**keywords)).controller
    evaluator, everyone = (
        TrainingEnv(NAVIGATION, keywords, 997, 2).evaluator([Setup()] * 12),
        range(len(population)),
    )
    for seeds in np.arange(24, dtype=np.uint64).reshape(2, 12):  # nothing of the first may linger
        evaluator.begin(seeds)
        together = evaluator.run(programs, np.array(everyone), range(12))
    fresh = TrainingEnv(NAVIGATION, keywords, 997, 1).evaluator([Setup()] * 12)
    fresh.begin(seeds)
    assert together.size > 2 * BATCH
    for who, episode in np.ndindex(together.shape):
        alone = fresh.run(programs, np.array([who]), [episode])[0, 0]
        assert all(alone[name] == together[who, episode][name] for name in ("score", "steps"))


@pytest.mark.parametrize("change", ["steady", "drift"])
def test_the_shortcuts_pick_the_parents_that_scoring_everything_would(change):
    keywords = ROOM | CHANGES[change]
    trainer = small_trainer("gp", parents=8, worlds=6, max_episode_steps=600, seed=4, **keywords)
    everything = TrainingEnv(NAVIGATION, keywords, 600, 1).evaluator(
        [Setup(disturbance=0), *[Setup()] * 5]
    )
    everything.begin(derive_seeds(Purpose.TRAINING, 6, 4, 0))
    generator = np.random.default_rng(1)
    trees = breed.random_programs(trainer.settings, generator)
    for generation in range(12):
        results = everything.run(Programs(trees, Navigation(**keywords), fold=False).controller)
        fitness = (-results["score"].sum(axis=1) / MOVE_COST).round(2)
        best = np.argsort(fitness, kind="stable")[:8]
        metrics = trainer.rank(trees, generation)
        assert np.array_equal(trainer.ranked[:8], trees[best])
        assert metrics["fitness/mean"] == pytest.approx(fitness[best].mean())
        assert metrics["success/best"] == results["success"][best[0]].mean()
        trees = breed.breed(trainer.ranked, trainer.settings, generator)
    assert trainer.training.simulated < everything.simulated


def differences(one, other):
    """The pair of subtrees that holds all that differs."""
    if isinstance(one, list) and isinstance(other, list) and one[0] == other[0]:
        unequal = [pair for pair in zip(one, other, strict=True) if pair[0] != pair[1]]
        if len(unequal) == 1:
            return differences(*unequal[0])
    return one, other


def subtrees(tree):
    return (
        [tree, *(s for part in tree[1:] for s in subtrees(part))] if type(tree) is list else [tree]
    )


@given(st.integers(2, 6), st.integers(0, 3), st.integers(2, 6), st.integers(0, 2**32))
def test_a_child_is_a_parent_with_one_subtree_of_another(parents, mutants, depth, seed):
    settings = GPSettings(parents=parents, mutants=mutants, depth=depth)
    generator = np.random.default_rng(seed)
    first = breed.random_programs(settings, generator)
    before = first.copy()
    children = breed.breed(first, settings, generator)
    assert np.array_equal(first, before)
    assert np.array_equal(children[:parents], first[:parents])
    assert len(children) == parents + parents * (parents - 1) + parents * mutants
    assert all(isinstance(as_tree(row), list) for row in first)
    assert max(oracle.height(as_tree(row)) for row in [*first, *children]) <= depth

    adults = [as_tree(row) for row in first[:parents]]
    donated = [part for adult in adults for part in subtrees(adult)]
    for child in map(as_tree, children[parents : parents * parents]):
        assert any(differences(adult, child)[1] in donated for adult in adults)


def test_limits_hold_after_10_000_uses_of_each_operator():
    settings, generator = GPSettings(parents=20, mutants=19), np.random.default_rng(0)
    trees = breed.random_programs(settings, generator)
    for _ in range(27):
        children = breed.breed(trees, settings, generator)
        assert (children[20:] != np.tile(trees[:20], (38, 1))).any(axis=1).mean() > 0.6
        check_trees(children, 5)
        trees = generator.permutation(children)
    assert max(oracle.height(as_tree(row)) for row in trees) == 5


def test_the_best_of_each_start_become_the_parents_of_the_last_stage(monkeypatch):
    trainer, best, ranked = small_trainer("gp", "robust", starts=2, warm_up=2), [], []
    rank = trainer.rank
    monkeypatch.setattr(trainer, "rank", lambda *given: ranked.append(given[0]) or rank(*given))
    for generation in range(5):
        trainer.step(generation, np.random.default_rng(generation))
        best.append([tree.tobytes() for tree in trainer.ranked[:3]])
    assert best[1][0] not in {tree.tobytes() for tree in ranked[2]}
    assert sorted(tree.tobytes() for tree in ranked[4][:5]) == sorted(best[1] + best[3][:2])


def test_the_robust_preset_trains_in_varied_and_harder_worlds_and_tests_in_the_envs_own():
    trainer = small_trainer("gp", "robust", worlds=8)
    rollouts = trainer.training._rollouts
    simulation, envs = rollouts.simulation, rollouts.envs
    offsets = simulation.scenario().variants.offsets
    moves = np.linalg.norm(offsets[simulation.envs["variant"][envs]] - offsets[0], axis=2)
    assert (moves > 0).mean(axis=1) == pytest.approx(np.linspace(1, 0.3, 8), abs=0.01)
    assert moves[moves > 0] == pytest.approx(12.8, abs=0.001)
    assert trainer.env.task.displacement == 8
