import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA, NAVIGATION, evaluate
from gym_robust_nav.maps import Map
from gym_robust_nav.robustness import Condition, Suite, compiled, runners
from gym_robust_nav.robustness.intervals import estimate_bounded
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.sim.controller import Controller, ControllerPolicy
from gym_robust_nav.tasks.khepera.baseline import ScriptedWallFollower
from gym_robust_nav.tasks.navigation.baseline import ScriptedNavigator
from trainers import load_policy

MOVE, WAIT = 0, 3
NOISY = [{"kind": "noise", "sensor": "random", "value": 0.05, "start": 20}]
SMALL = {"size": (200, 150), "coverage": 0.12}
CORRIDOR = Map((100, 40), start=(20, 20, 0), target=(26.5, 20))  # two moves long


def ahead(observations):
    return np.ones((len(observations), 2))


class Dawdler:
    """Arrives at step 2 with the seeds `quick`, at step 200 with `slow`, and otherwise never."""

    def __init__(self, quick, slow):
        self.waits = {**dict.fromkeys(quick.tolist(), 0), **dict.fromkeys(slow.tolist(), 198)}

    def reset(self, seeds):
        self.left = np.array([self.waits.get(seed, 10**6) for seed in seeds.tolist()])

    def act(self, observations, rewards):
        self.left -= 1
        return np.where(self.left < 0, MOVE, WAIT)


@pytest.mark.parametrize("batch_size", [1, 7, 256])
def test_every_episode_counts_once_however_long_it_runs(batch_size):
    seeds = derive_seeds(Purpose.TEST, 100, 0)
    policies = {
        "or never": Dawdler(seeds[::2], seeds[:0]),
        "or late": Dawdler(seeds[::2], seeds[1::2]),
    }
    condition = Condition("short", {"map": CORRIDOR}, steps=200)
    report = evaluate(policies, NAVIGATION, condition, 100, batch_size=batch_size)
    assert [report.estimate(trial).mean for trial in report.trials] == [0.5, 1.0]
    assert [row["steps"] for row in report.rows] == [2, 200] * 100
    assert [row["success"] for row in report.rows] == [1, 0] * 50 + [1] * 100
    difference = report.differences[0]
    assert (difference["policy"], difference["versus"], difference["mean"]) == (
        *list(policies)[::-1],
        0.5,
    )


CASES = [
    (ScriptedNavigator, {**SMALL, "layout": None, "drift_every": 30, "faults": NOISY}),
    (ScriptedWallFollower, {"map": "garden", "disturbance": 1.0, "faults": NOISY}),
]


@pytest.mark.parametrize(("policy", "settings"), CASES)
def test_rows_do_not_depend_on_batch_size_or_threads(monkeypatch, policy, settings):
    monkeypatch.setattr(runners, "_ENVS_A_THREAD", 2)
    monkeypatch.setattr("gym_robust_nav.sim.simulation._ENVS_A_THREAD", 2)
    condition = Condition("busy", settings, steps=300)
    first, *others = (
        evaluate(policy(), None, condition, 9, batch_size=size, threads=threads).rows
        for size, threads in [(1, 1), (7, 2), (256, 3)]
    )
    assert len({(row["return"], row.get("shortest_path")) for row in first}) == 9
    np.testing.assert_equal(others, [first, first])


@pytest.mark.parametrize(("policy", "settings"), CASES)
def test_each_row_is_what_gym_make_gives_for_its_seed(policy, settings):
    policy = policy()
    condition = Condition("busy", settings, steps=400, score_after=50, curve=True)
    report = evaluate(policy, None, condition, 4, seed=5)
    env, history = gym.make(policy.env_id, max_episode_steps=400, **settings), np.zeros((4, 400))
    for row, rewards in zip(report.rows, history, strict=True):
        observation, _ = env.reset(seed=row["seed"])
        policy.reset([row["seed"]])
        places, flags, over = [env.unwrapped.pose[:2]], [], False
        while not over:
            action = policy.act(observation[None], None)[0]
            observation, rewards[len(flags)], terminated, truncated, info = env.step(action)
            over = terminated or truncated
            places.append(env.unwrapped.pose[:2])
            flags.extend(info.values())
        assert row["steps"] == len(flags)
        assert row["return"] == pytest.approx(rewards.sum())
        assert row["score"] == pytest.approx(rewards[50 : len(flags)].mean())
        assert row["path_length"] == pytest.approx(np.hypot(*np.diff(places, axis=0).T).sum())
        if policy.env_id != NAVIGATION:
            assert row["bumps"] == sum(flags)
        else:
            assert row["success"] == flags[-1]
    curve = report.trials[0].curve
    np.testing.assert_allclose(curve.mean, history.mean(axis=0), atol=1e-12)
    first = estimate_bounded(history[:, 0], report.trials[0].bounds["score"])
    assert (curve.low[0], curve.high[0]) == pytest.approx((first.low, first.high))


def test_all_face_the_same_test_episodes_and_the_seed_picks_them():
    suite = [Condition("a", steps=5), Condition("b", {"noise": 2}, steps=5)]
    report = evaluate([ahead, ahead], KHEPERA, suite, 3)
    assert report.policies == ["ahead #1", "ahead #2"]
    assert [row["seed"] for row in report.rows] == derive_seeds(Purpose.TEST, 3, 0).tolist() * 4
    assert not set(evaluate(ahead, KHEPERA, suite, 3, seed=1).seeds) & set(report.seeds)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


def test_a_policy_hears_the_rewards_and_cannot_spoil_them():
    heard = []

    class Vandal(ScriptedWallFollower):
        def act(self, observations, rewards):
            heard.append(rewards.copy())
            actions = super().act(observations, rewards)
            observations[:], rewards[:] = 9, 9
            return actions

    condition = Condition("short", steps=30, curve=True)
    spoilt, clean = evaluate([Vandal(), ScriptedWallFollower()], None, condition, 2).trials
    np.testing.assert_equal(spoilt.outcomes, clean.outcomes)
    np.testing.assert_allclose(np.mean(heard, axis=1), [0, *clean.curve.mean[:-1]])


def test_a_model_with_predict_is_deterministic_and_keeps_its_state_for_one_episode():
    class Model:
        def predict(self, observations, state=None, deterministic=False):
            assert deterministic
            state = (state or 0) + 1
            return np.full(len(observations), MOVE if state > 5 else WAIT), state

    report = evaluate(Model(), NAVIGATION, "nominal", 3, batch_size=2, map=CORRIDOR)
    assert [row["steps"] for row in report.rows] == [7, 7, 7]


def test_keywords_replace_the_policys_own_and_conditions_replace_both():
    homebody = ScriptedWallFollower()
    homebody.env_settings = {"map": "box", "noise": 0.5, "start": "fixed"}
    suite = [Condition("a", steps=2), Condition("b", {"noise": 3}, steps=2)]
    report = evaluate({"one": homebody, "two": ahead}, None, suite, 1, noise=2, map="maze")
    found = [(t.task.map, t.task.noise, t.task.start) for t in report.trials]
    assert found == [("maze", noise, start) for start in ("fixed", "wall") for noise in (2, 3)]
    assert "their own start, so" in report.notes[0]


def test_the_worst_condition_has_an_interval_for_the_lowest_mean():
    dead = {"faults": [{"kind": "noise", "sensor": 5, "value": 0.5}]}
    suite = Suite("two", [Condition("sound", steps=200), Condition("broken", dead, steps=200)])
    report = evaluate(ScriptedWallFollower(), None, suite, 20)
    [worst], alone = report.worst, report.estimate(report.trial("broken"))
    assert (worst["condition"], worst["mean"]) == ("broken", alone.mean)
    assert worst["low"] == alone.low < alone.high < worst["high"]


@pytest.mark.parametrize(
    ("env_id", "actions", "cause"),
    [
        (KHEPERA, np.zeros((3, 3)), r"shape \(3, 2\), not \(3, 3\)"),
        (KHEPERA, [[0, 0], [0, np.nan], [0, 0]], "lane 1.*nan"),
        (KHEPERA, [[0, 0], [0], [0, 0]], "inhomogeneous"),
        (NAVIGATION, [0, 0, 7], "lane 2.*not 7"),
        (NAVIGATION, 0, "shape"),
        (NAVIGATION, None, "whole number"),
    ],
)
def test_bad_actions_name_the_policy(env_id, actions, cause):
    with pytest.raises(ValueError, match=f"policy 'faulty' under 'nominal'.*step 1.*{cause}"):
        evaluate({"faulty": lambda observations: actions}, env_id, "nominal", 3)


def test_nan_for_an_episode_that_is_over_is_ignored():
    class Careless(Dawdler):
        def act(self, observations, rewards):
            return np.where(observations.any(axis=1), super().act(observations, rewards), np.nan)

    seeds = derive_seeds(Purpose.TEST, 2, 0)
    report = evaluate(Careless(seeds[:1], seeds[1:]), NAVIGATION, "nominal", 2, map=CORRIDOR)
    assert [row["steps"] for row in report.rows] == [2, 200]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"env_id": None}, "give env_id"),
        ({"env_id": "Nowhere-v0"}, "cannot make the env.*Nowhere"),
        ({"env_id": "nowhere:Mine-v0"}, "cannot import the module"),
        ({"env_id": 3}, "an id or a function"),
        ({"env_id": lambda: 3}, "must make a Gymnasium env"),
        ({"wrappers": ["gymnasium.wrappers:ClipAction"]}, "functions of an env"),
        ({"wrappers": [lambda env: None]}, "must return an env"),
        ({"metrics": [len]}, "metrics must be a dict"),
        ({"metrics": {"bumps": len}}, "already has a metric named 'bumps'"),
        ({"metrics": {"seed": len}}, "already has a metric named 'seed'"),
        ({"trajectories": 201}, "trajectories must be"),
        ({"data": "."}, "data would have no effect"),
        ({"policy": {"mine": []}}, "one or more runs"),
        ({"policy": {"mine": [ahead, ahead]}}, "each only once"),
        ({"policy": {"a": [ahead], "a #1": ahead}}, "two policies would be named"),
        ({"policy": ScriptedNavigator()}, "'nav-scripted' is for RobustNav-v0"),
        ({"policy": ScriptedWallFollower}, "give an instance"),
        ({"policy": "gnp-robust"}, "load_policy"),
        ({"policy": []}, "at least one"),
        ({"policy": {"\x1b[2J": ahead}}, "printable"),
        ({"suite": "dead-sensor"}, "did you mean 'dead-sensors'"),
        ({"suite": "faults-v9"}, "unknown suite"),
        ({"suite": ["faults", "faults-v1"]}, "given twice"),
        ({"suite": []}, "one or more"),
        ({"suite": [{"name": "a"}, {"name": "a"}]}, "2 conditions named 'a'"),
        ({"suite": [{"name": "a", "step": 3}]}, "did you mean 'steps'"),
        ({"suite": [Condition("a"), Condition("b", {"noise": -1})]}, "condition 'b'.*noise"),
        ({"suite": [Condition("a"), Condition("b", {"start": (1, 1)})]}, "'b'.*does not fit"),
        ({"suite": Condition("a", score_after=1_000)}, "below the step limit"),
        ({"suite": "sensor-model", "sensor_model": "measured"}, "no effect"),
        ({"max_episode_steps": 50}, "max_episode_steps would have no effect"),
        ({"max_episode_steps": 0}, "max_episode_steps must be"),
        ({"suite": "drift", "map": "box"}, "drift-v0 would test nothing.*nothing on the map"),
        ({"suite": "drift", "displacement": 0}, "displacement is 0"),
        ({"episodes": 0}, "episodes must be"),
        ({"episodes": 5_000_000}, "the limit is 10,000,000"),
        ({"seed": -1}, "seed must be"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"threads": 0}, "threads must be"),
        ({"nois": 1}, "did you mean 'noise'"),
    ],
)
def test_bad_arguments_are_refused_before_any_episode(arguments, message):
    def untouched(observations):
        pytest.fail("an episode began")

    with pytest.raises(ValueError, match=message):
        evaluate(**{"policy": untouched, "env_id": KHEPERA, **arguments})


def test_importing_the_package_does_not_load_the_evaluator():
    code = "import sys, gym_robust_nav; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("gnp-robust", {"map": "garden", "disturbance": 1.0, "drift_every": 33, "faults": NOISY}),
        ("gp-robust", {"size": (200, 150), "coverage": 0.1, "layout": None}),
        ("cma-robust", {"faults": NOISY}),
        ("ppo-jackal", {"people": 3, "faults": NOISY}),
    ],
)
def test_a_champions_compiled_steps_give_the_rows_of_one_call_a_step(monkeypatch, name, settings):
    monkeypatch.setattr(compiled, "_STEPS_A_THREAD", 1)
    champion, calls = load_policy(name), []

    class Stepped:
        reset = champion.reset

        def act(self, observations, rewards):
            calls.append(1)
            return champion.act(observations, rewards)

    condition = Condition(
        "a", champion.env_settings | settings, steps=303, score_after=7, curve=True
    )
    policies = champion, Stepped()
    quick, slow = (
        evaluate(p, champion.env_id, condition, 140, threads=2).trials[0] for p in policies
    )
    assert compiled.is_compiled(champion) and len(calls) > 100
    assert len(np.unique(quick.outcomes["return"])) > 20
    np.testing.assert_equal([quick.outcomes, quick.curve], [slow.outcomes, slow.curve])


def test_a_compiled_controllers_later_nan_is_refused():
    def act(agent, observation, reward, action):
        agent.memory[0] += 1
        action[0] = np.nan if agent.memory[0] > 20 else 1.0

    policy = ControllerPolicy(Controller(act, np.zeros((1, 1)), memory_size=1), 8, (0, 0), False)
    with pytest.raises(ValueError, match="each action must be 2 finite numbers"):
        evaluate(policy, KHEPERA, "nominal", 3)
