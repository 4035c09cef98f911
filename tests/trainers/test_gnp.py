"""Networks against a worked example and a naive interpreter, and GNP's operators."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gym_robust_nav import KHEPERA, NAVIGATION, evaluate
from tests.oracles.networks import NaiveNetwork
from tests.trainers.small import play, small_trainer
from trainers import load_champion, load_policy, withhold_reward
from trainers.env import TrainingEnv
from trainers.fitness import Setup
from trainers.gnp.alphabet import alphabet_of
from trainers.gnp.breed import Breeder
from trainers.gnp.config import GNPSettings
from trainers.gnp.controller import network_controller
from trainers.gnp.genome import Sarsa, check_networks
from trainers.gnp.network import Network

ALPHABET = alphabet_of(TrainingEnv(KHEPERA, {}, None, 1))
CHANGES = {
    "healthy": {},
    "fixed start": {"start": "fixed", "sensor_model": "measured"},
    "new layouts": {"layout": None, "coverage": 0.05},
    "drift": {"drift_every": 7, "disturbance": 1, "coverage": 0.05},
    "delay": {"faults": [{"kind": "delay", "sensor": [4, 5], "steps": 3}]},
    "frozen": {"faults": [{"kind": "frozen", "sensor": [4, 5], "start": (0, 20)}]},
    "random sensor": {"faults": [{"kind": "noise", "sensor": "random", "value": 0.3}]},
    "weak wheel": {"faults": [{"kind": "weak_wheel", "wheel": "left", "fraction": 0.5}]},
}
sizes = st.fixed_dictionaries(
    {
        "population": st.integers(4, 40),
        "judgment_nodes": st.integers(1, 20),
        "processing_nodes": st.integers(1, 8),
        "sub_nodes": st.integers(1, 4),
    }
)


def sub(channel, value, next, otherwise=0, q=0.0):
    return {"channel": channel, "value": value, "next": next, "otherwise": otherwise, "q": q}


def network(judgments, processing, epsilon=0.0):
    ports = {"sensors": 1, "idle": [0, 0], "discrete": False}
    rates = {"alpha": 0.7, "gamma": 0.3, "epsilon": epsilon}
    nodes = {"judgment_nodes": judgments, "processing_nodes": processing}
    return Network.from_dict({"ports": ports, "start": 0, **rates, **nodes})


def networks_of(policy):
    """What each episode's network has learned, as [episode, node, sub node]."""
    memory = policy.agents.memory
    return memory.reshape(len(memory), -1, policy.controller.params.sub_nodes)


def act(policy, reading, reward):
    return policy.act(np.array([[reading]]), np.array([reward]))[0].tolist()


def test_sarsa_follows_a_worked_example():
    judge = [sub(0, 0.5, 1, 2, q=1.0), sub(0, 0.0, 2, 2, q=0.5)]
    left = [sub(0, 1.0, 2, q=2.0), sub(0, -1.0, 2)]
    right = [sub(1, 0.5, 0, q=1.0), sub(1, -0.5, 0, q=0.5)]
    policy = network([judge], [left, right]).policy()
    policy.reset([0])

    # judge (0.5 reaches 0.5), left, right: 11 time units.
    assert act(policy, 0.5, 0) == [1.0, 0.5]
    # 1 + 0.7 (0.3 x 2 - 1) = 0.72, and 2 + 0.7 (0.3 x 1 - 2) = 0.81.
    expected = [[0.72, 0.5], [0.81, 0], [1, 0.5]]
    assert networks_of(policy)["q"][0, :3] == pytest.approx(np.array(expected))

    # The reward goes to right: 1 + 0.7 (-1 + 0.3 x 0.72 - 1) = -0.2488, so it switches.
    # judge 0, right 1, judge 1, right 1: 12 time units. The left wheel keeps its speed.
    assert act(policy, 0.2, -1) == [1.0, -0.5]
    # 0.72 + 0.7 (0.3 x 0.5 - 0.72) = 0.321; 0.5 + 0.7 (0.3 x 0.5 - 0.5) = 0.255 for right 1;
    # and 0.5 + 0.7 (0.3 x 0.255 - 0.5) = 0.20355 for judge 1.
    expected = [[0.321, 0.20355], [0.81, 0], [-0.2488, 0.255]]
    assert networks_of(policy)["q"][0, :3] == pytest.approx(np.array(expected))


@settings(max_examples=40)
@given(sizes, st.integers(0, 2**32))
def test_the_policy_acts_and_learns_like_the_interpreter(size, seed):
    generator = np.random.default_rng(seed)
    nodes = Breeder(GNPSettings(**size), ALPHABET).random_networks(generator)[0]
    stored = Network(nodes, size["judgment_nodes"], Sarsa(0.7, 0.3, 0.0), ALPHABET.ports).to_dict()
    loaded = Network.from_dict(stored)
    assert loaded.to_dict() == stored
    policy, naive = loaded.policy(), [NaiveNetwork(stored) for _ in range(18)]
    policy.reset(range(18))
    for _ in range(12):
        sensors, rewards = generator.random((18, 8), np.float32), generator.normal(size=18)
        expected = [one.act(*given) for one, *given in zip(naive, sensors, rewards, strict=True)]
        assert policy.act(sensors, rewards).tolist() == expected
    assert networks_of(policy)["q"][:, :-1].tolist() == [one.q() for one in naive]


@pytest.mark.parametrize(
    ("learning", "exploring", "share"), [(False, True, 0.1), (False, None, 0), (True, False, 0)]
)
def test_epsilon_is_the_share_of_random_choices(learning, exploring, share):
    wheel = [sub(0, 0.0, 0, q=1.0), sub(0, 1.0, 0)]
    policy = network([], [wheel], epsilon=0.2).policy(learning, exploring)
    policy.reset(range(1_000))
    speeds = [policy.act(np.zeros((1_000, 1)), np.zeros(1_000))[:, 0] for _ in range(20)]
    assert np.mean(speeds) == pytest.approx(share, abs=0.01)
    assert (networks_of(policy)["q"][:, 0] != [1, 0]).any() == learning


def test_a_step_ends_though_no_processing_node_can_be_reached():
    policy = network([[sub(0, 0.5, 0, 0)]], [[sub(0, 1.0, 1)]]).policy()
    policy.reset([0])
    assert act(policy, 1, 0) == [0, 0]


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [*((KHEPERA, keywords) for keywords in CHANGES.values()), (NAVIGATION, {})],
    ids=[*CHANGES, "navigation"],
)
def test_rollouts_score_exactly_like_gymnasium(env_id, keywords):
    made, seeds = TrainingEnv(env_id, keywords, 150, 2), [3, 2**63 + 5]
    alphabet = alphabet_of(made)
    shared = 32, Sarsa(0.7, 0.3, 0.1), alphabet.ports
    breeder = Breeder(GNPSettings(population=21, judgment_nodes=32), alphabet)
    networks = breeder.random_networks(np.random.default_rng(0))
    evaluator, controller = made.evaluator(2), network_controller(networks, *shared[:2], teacher=1)
    evaluator.begin(np.array(seeds, np.uint64))
    results = evaluator.run(controller)

    env = gym.make(env_id, 150, **keywords)
    for nodes, played, learned in zip(networks, results, controller.params.learned, strict=True):
        policy = Network(nodes, *shared).policy()
        for episode, seed in zip(played, seeds, strict=True):
            assert episode[["score", "steps", "success"]].item() == play(policy, env, seed)
        assert np.array_equal(learned, networks_of(policy)["q"][0].ravel())
    assert len(np.unique(results["score"])) > 20


def test_what_was_learned_is_inherited_unless_learning_is_off():
    for learning in True, False:
        trainer = small_trainer("gnp", learning=learning)
        trainer.step(0, np.random.default_rng(0))
        children = trainer._breeder.breed(trainer.ranked, np.random.default_rng(1))
        assert children["q"].any() == learning


@given(sizes, st.floats(0, 1), st.floats(0, 1), st.integers(0, 2**32))
def test_children_are_sound_and_parents_unchanged(size, crossover, mutation, seed):
    rates = {"crossover_rate": crossover, "mutation_rate": mutation}
    breeder, generator = (
        Breeder(GNPSettings(**size, **rates), ALPHABET),
        np.random.default_rng(seed),
    )
    parents = breeder.random_networks(generator)
    before, judgments = parents.copy(), size["judgment_nodes"]
    children = breeder.breed(parents, generator)
    assert np.array_equal(parents, before)
    assert children.shape == parents.shape
    assert np.array_equal(children[0], parents[0])
    check_networks(children, judgments, ALPHABET.ports)
    assert np.isin(children["value"][:, :judgments], ALPHABET.thresholds).all()
    assert np.isin(children["value"][:, judgments:], ALPHABET.levels).all()


def test_operators_keep_the_papers_shares_and_rates_over_10_000_uses():
    breeder, generator = Breeder(GNPSettings(), ALPHABET), np.random.default_rng(0)
    swapped, rewired = [], []
    parents = breeder.random_networks(generator)
    parents["q"] = np.arange(300)[:, None, None]  # marks where each node came from
    for _ in range(84):
        children = breeder.breed(parents, generator)
        origins = children["q"][:, :, 0].astype(int)
        inherited = parents[origins, np.arange(41)]
        assert np.array_equal(children[:10], parents[:10])
        assert np.array_equal(children[:180], inherited[:180])
        assert (origins[180:] == origins[180:, :1]).all()
        swapped.append((origins[10:180] != np.median(origins[10:180], 1, keepdims=True)).mean())
        rewired.append((children["next"] != inherited["next"])[180:].mean())
        check_networks(children, 32, ALPHABET.ports)
    assert np.mean(swapped) == pytest.approx(0.1, rel=0.05)
    assert np.mean(rewired) == pytest.approx(0.01, rel=0.07)
    assert origins.mean() == pytest.approx(300 / 8, rel=0.2)  # the best of 7 at random


def test_a_withheld_reward_is_the_same_in_training_and_in_a_test():
    best, made = load_champion("gnp-paper").controller, TrainingEnv(KHEPERA, {}, 300, 1)
    evaluator = made.evaluator([Setup()])
    evaluator.begin(np.ones(1, np.uint64))
    sarsa = best.sarsa._replace(rewarded=False)
    networks = network_controller(best.nodes[None], best.judgments, sarsa)
    trained = evaluator.run(networks, np.zeros(1, int), [0])["score"].item()
    withheld, given = (
        play(policy, gym.make(KHEPERA, 300), 1)[0]
        for policy in (withhold_reward(best.policy()), best.policy())
    )
    assert trained == withheld != given


def test_a_policy_without_its_reward_still_adapts_to_the_robot():
    policies = {"with": load_policy("lidar-scripted")}
    policies["without"] = withhold_reward(load_policy("lidar-scripted"))
    report = evaluate(policies, None, "nominal", 2, robot="jackal", max_episode_steps=20)
    with_reward, without = (trial.outcomes["return"].tolist() for trial in report.trials)
    assert with_reward == without
