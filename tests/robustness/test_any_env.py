"""Ids and functions that make envs, with wrappers, users' metrics and trajectories."""

import csv
import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

from gym_robust_nav import KHEPERA_V1, NAVIGATION, evaluate
from gym_robust_nav.robustness import Condition
from gym_robust_nav.tasks.khepera.baseline import ScriptedWallFollower
from gym_robust_nav.tasks.navigation.baseline import ScriptedNavigator
from gym_robust_nav.wrappers import BreakSensors

DRAWN = [{"kind": "noise", "sensor": "random", "value": [0, 0.1], "start": 20, "chance": 0.7}]
HOMES = {
    NAVIGATION: (ScriptedNavigator, {"size": (200, 150), "coverage": 0.12, "drift_every": 40}),
    KHEPERA_V1: (ScriptedWallFollower, {"map": ["garden", "box"], "coverage": 0.02}),
}


def balance(observations):
    """It needs the pole's angular speed, and neither of the cart's values."""
    return (observations[:, 2] + 0.3 * observations[:, 3] > 0).astype(int)


def vector(mode, **keywords):
    return lambda env_id, own: gym.make_vec(env_id, 3, mode, **keywords, **own)


@pytest.mark.parametrize("env_id", HOMES)
@pytest.mark.parametrize(
    "make",
    [
        lambda env_id, own: gym.make(env_id, **own),
        lambda env_id, own: wrappers.RecordEpisodeStatistics(gym.make(env_id, 50, **own)),
        vector(None),
        vector(None, autoreset_mode="SameStep"),
        vector(None, autoreset_mode="Disabled"),
        vector("sync"),
        vector("async"),
    ],
    ids=["single", "wrapped", "native", "same step", "disabled", "sync", "async"],
)
def test_the_general_path_gives_the_rows_of_the_fast_path(env_id, make):
    policy, own = HOMES[env_id]
    suite = [
        Condition("drawn", {"faults": DRAWN}, steps=250, curve=True),
        Condition("moved", {"disturbance": 1.0}, steps=200, score_after=40),
    ]
    fast = evaluate(policy(), env_id, suite, 5, trajectories=4, **own)
    general = evaluate(policy(), lambda: make(env_id, own), suite, 5, trajectories=4)
    assert len({row["return"] for row in fast.rows}) > 5
    np.testing.assert_equal(general.rows, fast.rows)
    np.testing.assert_equal(general.summary, fast.summary)
    np.testing.assert_allclose(general.trials[0].curve, fast.trials[0].curve, atol=1e-9)
    for ours, theirs in zip(
        general.trials[0].trajectories, fast.trials[0].trajectories, strict=True
    ):
        np.testing.assert_equal(ours[:4], theirs[:4])
        assert theirs.info.items() <= ours.info.items()


@pytest.mark.parametrize(
    "env",
    [
        "CartPole-v1",
        lambda: gym.make_vec("CartPole-v1", 4),
        lambda: gym.make_vec("CartPole-v1", 4, "sync"),
    ],
)
def test_cartpole_gets_a_dead_sensor_report(env, tmp_path):
    report = evaluate(balance, env, episodes=6, max_episode_steps=120, out=tmp_path / "report")
    means = {trial.condition.name: report.estimate(trial).mean for trial in report.trials}
    assert means["healthy"] == means["sensor 0 dead"] == means["sensor 1 dead"] == 120
    assert report.worst[0]["condition"] == "sensor 3 dead" and means["sensor 3 dead"] < 70
    assert report.metrics == ("return", "score", "steps") and report.env_id == "CartPole-v1"
    assert json.loads(report.rows[-1]["faults"])[0]["sensor"] == 3


def test_a_row_of_an_outside_env_is_what_its_wrapper_gives_for_the_seed():
    fault = [{"kind": "noise", "sensor": "random", "value": [0.1, 0.5]}]
    report = evaluate(
        balance, "CartPole-v1", Condition("noisy", {"faults": fault}), 6, batch_size=4
    )
    assert len({row["steps"] for row in report.rows}) > 2
    for row in report.rows:
        env = BreakSensors(gym.make("CartPole-v1"), json.loads(row["faults"]))
        observation, steps, ends = env.reset(seed=row["seed"])[0], 0, ()
        while not any(ends):
            observation, _, *ends, _ = env.step(balance(observation[None])[0])
            steps += 1
        assert steps == row["steps"] == row["return"]


def test_a_policys_own_step_limit_holds_in_an_id_but_not_in_a_functions_env():
    def policy(seen):
        return balance(seen)

    policy.env_id, policy.max_episode_steps = "CartPole-v1", 30
    envs = None, lambda: gym.make("CartPole-v1", 40)
    assert [evaluate(policy, env, "nominal", 1).rows[0]["steps"] for env in envs] == [30, 40]


def stacked():
    return wrappers.FrameStackObservation(wrappers.NormalizeObservation(gym.make(KHEPERA_V1)), 4)


def test_a_fault_strikes_the_sensor_under_a_stack_and_a_normaliser():
    report = evaluate(
        lambda seen: np.tile([1, 0.9], (len(seen), 1)), stacked, None, 1, trajectories=1
    )
    assert [trial.condition.name for trial in report.trials][-2:] == [
        "sensor 6 dead",
        "sensor 7 dead",
    ]
    [row] = (row for row in report.rows if row["condition"] == "sensor 5 dead")
    assert row["steps"] == 2_000 and "wall_covered" in row

    env = gym.make(KHEPERA_V1, 2_000, faults={"kind": "stuck", "sensor": 5, "start": 500})
    env = wrappers.FrameStackObservation(wrappers.NormalizeObservation(env), 4)
    seen = [env.reset(seed=row["seed"])[0], *(env.step([1, 0.9])[0] for _ in range(2_000))]
    np.testing.assert_equal(report.trial("sensor 5 dead").trajectories[0].observations, seen)


def test_no_wrapper_remembers_an_earlier_episode():
    def steer(seen):
        return np.tanh(seen[:, -1, 4:6])

    rows = [
        evaluate(steer, stacked, Condition("a", steps=30), 4, batch_size=n).rows for n in (1, 4)
    ]
    np.testing.assert_equal(*rows)


def test_a_wrapper_that_repeats_actions_still_reaches_the_scored_steps():
    skip = lambda env: wrappers.MaxAndSkipObservation(env, 4)  # noqa: E731
    late = Condition("late", steps=40, score_after=20)
    [row] = evaluate(ScriptedWallFollower(), None, late, 1, wrappers=[skip]).rows
    assert row["steps"] == 40 and np.isfinite(row["score"])


def test_a_conditions_wrappers_lie_inside_the_others_and_keywords_reach_the_env():
    def adding(env):
        return wrappers.TransformReward(env, lambda reward: reward + 1)

    def doubling(env):
        return wrappers.TransformReward(env, lambda reward: 2 * reward)

    suite = [
        Condition("plain", steps=5),
        Condition("bonus", steps=5, wrappers=[adding]),
        Condition("unpaid", {"sutton_barto_reward": True}, steps=5),
    ]
    report = evaluate(balance, "CartPole-v1", suite, 1, wrappers=[doubling])
    assert [row["return"] for row in report.rows] == [10, 20, 0]


class Survival(gym.Wrapper):
    """It speaks of success only when there is some."""

    def step(self, action):
        *rest, truncated, info = self.env.step(action)
        return *rest, truncated, info | ({"is_success": True} if truncated else {})


def test_success_comes_from_the_info_and_is_then_the_main_metric():
    report = evaluate(balance, lambda: Survival(gym.make("CartPole-v1", 120)), episodes=3)
    found = [report.estimate(report.trial(name)).mean for name in ("healthy", "sensor 3 dead")]
    assert found == [1, 0] and report.metrics[0] == "success"


@pytest.mark.parametrize("size", [None, 1, 7])
def test_short_episodes_of_an_outside_env_are_not_counted_more_often(size):
    class Coin(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.left = 2 if seed is None or seed % 2 else 50
            self.long = self.left == 50
            return 0, {}

        def step(self, action):
            self.left -= 1
            return 0, 1.0, not self.left, False, {"is_success": self.long and not self.left}

    make = Coin if size is None else lambda: gym.vector.SyncVectorEnv([Coin] * size)
    report = evaluate(lambda seen: seen, make, "nominal", 40, max_episode_steps=60)
    expected = [(2, 2, 0) if seed % 2 else (50, 50, 1) for seed in report.seeds.tolist()]
    assert [(row["steps"], row["return"], row["success"]) for row in report.rows] == expected


def test_an_env_without_a_box_of_sensors_gets_the_faults_that_apply():
    report = evaluate(
        lambda seen: seen["cell"] % 4,
        "FrozenLake-v1",
        episodes=2,
        trajectories=1,
        wrappers=[
            lambda env: wrappers.TransformObservation(
                env, lambda cell: {"cell": cell}, gym.spaces.Dict(cell=env.observation_space)
            )
        ],
    )
    assert [t.condition.name for t in report.trials] == [
        "healthy",
        "action delay 1",
        "action delay 5",
    ]
    assert report.trials[0].trajectories[0].observations[0].tolist() == [1] + [0] * 15
    assert "dead-sensors is left out" in str(report)


def test_users_metrics_and_saved_trajectories_agree_with_the_rows(tmp_path):
    metrics = {
        "earned": lambda episode: episode.rewards.sum(),
        "driven": lambda episode: np.hypot(*np.diff(episode.poses[:, :2], axis=0).T).sum(),
        "arrived": lambda episode: episode.info["is_success"],
    }
    own = HOMES[NAVIGATION][1] | {"metrics": metrics, "trajectories": 3, "out": tmp_path}
    report = evaluate(ScriptedNavigator(), None, "layouts", 4, batch_size=2, **own)
    for row in report.rows:
        assert [row[name] for name in metrics] == pytest.approx(
            [row["return"], row["path_length"], row["success"]]
        )
    assert "driven" in str(report) and report.summary[-1]["metric"] == "arrived"
    with (
        np.load(tmp_path / "trajectories.npz") as saved,
        (tmp_path / "episodes.csv").open() as file,
    ):
        assert {name.split("/")[0] for name in saved} == {*"012456"}
        row = [*csv.DictReader(file)][6]
        assert saved["6/observations"].shape == (int(row["steps"]) + 1, 10)
        assert saved["6/poses"][-1].tolist() == [
            float(row[f"final_{n}"]) for n in ("x", "y", "heading")
        ]


def test_the_drawn_faults_of_a_row_replay_it():
    report = evaluate(ScriptedWallFollower(), None, Condition("a", {"faults": DRAWN}, steps=60), 12)
    assert 0 < sum(row["faults"] == "[]" for row in report.rows) < 12
    for row in report.rows:
        fixed = Condition("b", {"faults": json.loads(row["faults"])}, steps=60)
        again = evaluate(ScriptedWallFollower(), None, fixed, 12).rows[row["episode"]]
        assert (again["return"], again["final_x"]) == (row["return"], row["final_x"])


ONE = gym.make("CartPole-v1")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"suite": Condition("a", {"faults": {"kind": "slip", "value": 0.5}})}, "task with wheels"),
        ({"suite": Condition("a", {"faults": {"kind": "stuck", "sensor": 4}})}, "from 0 to 3"),
        ({"suite": "disturbance"}, "not one of this package's tasks"),
        ({"gravity": 3}, "cannot make the env.*gravity"),
        ({"env_id": lambda: ONE}, "a new env each time"),
        ({"env_id": lambda: type(ONE.unwrapped)()}, "give max_episode_steps"),
        (
            {"env_id": lambda: gym.make_vec("CartPole-v1", 2), "max_episode_steps": 900},
            "900 or more",
        ),
        ({"env_id": stacked, "suite": "nominal", "nois": 1}, "did you mean 'noise'"),
        (
            {"env_id": lambda: gym.make(NAVIGATION), "observation": "paper"},
            "change the observations",
        ),
        ({"policy": ScriptedWallFollower()}, "cannot be tested in CartPole-v1"),
        ({"policy": lambda seen: np.full(len(seen), 0.5)}, "step 1: the action of lane 0"),
        ({"policy": lambda seen: seen}, r"shape \(2,\), not \(2, 4\)"),
        ({"metrics": {"mine": lambda episode: episode.rewards}}, "'mine' must give one"),
    ],
)
def test_what_cannot_work_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**{"policy": balance, "env_id": "CartPole-v1", "episodes": 2, **arguments})
