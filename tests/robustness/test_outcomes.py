"""The outcomes beside reward, and the baselines."""

import numpy as np
import pytest

from gym_robust_nav import KHEPERA, evaluate
from gym_robust_nav.maps import Disc, Map, Polygon
from gym_robust_nav.robustness import Condition
from gym_robust_nav.robustness.rewards import Ledger
from gym_robust_nav.robustness.scripted import ScriptedNavigator, ScriptedWallFollower


class Routine:
    """Repeats a list of wheel speeds, whatever it senses."""

    def __init__(self, *speeds):
        self.speeds = speeds

    def reset(self, seeds):
        self.step = -1

    def act(self, observations, rewards):
        self.step += 1
        return np.tile(self.speeds[self.step % len(self.speeds)], (len(observations), 1))


def means(policy, metric, episodes=20, **settings):
    report = evaluate(policy, KHEPERA, "nominal", episodes, **settings)
    return [report.estimate(trial, metric).mean for trial in report.trials]


@pytest.mark.parametrize("metric", ["score", "wall_covered"])
def test_reward_hacks_fall_far_below_the_wall_follower(metric):
    hacks = [Routine((0, 0)), Routine((1, -1)), Routine((1, 1), (-1, -1)), Routine((1, 1))]
    follower, *cheats = means([ScriptedWallFollower(), *hacks], metric)
    assert follower > 0.6
    assert max(cheats) < follower / 5


def test_pushing_at_a_corner_between_two_rays_earns_nothing():
    spike = Map((400, 400), [Polygon([(200, 200), (300, 160), (300, 240)])])
    settings = {"map": spike, "start": (170, 200, 0), "noise": 0}
    [row] = evaluate(Routine((1, 1)), KHEPERA, "nominal", 1, **settings).rows
    assert (row["return"], row["bumps"]) == (0, 1_000)


def test_a_lap_of_the_box_covers_all_of_it():
    assert means(ScriptedWallFollower(), "wall_covered", 3, map="box")[0] > 0.99


def test_a_straight_run_covers_its_length_and_not_the_far_side_of_a_thin_wall():
    # The robot runs from x = 300 to 800, 35 from the wall, and sees 69 along it either way.
    arena = Map((1000, 600), [Polygon.rectangle(0, 299, 1000, 301)])
    condition = Condition("run", {"map": arena, "start": (300, 336, 0), "noise": 0}, steps=100)
    [row] = evaluate(Routine((1, 1)), KHEPERA, condition, 1).rows
    reachable = 4 * (1000 - 55) + 4 * (299 - 55)
    assert row["wall_covered"] == pytest.approx((480 + 2 * 69) / reachable, abs=0.006)


def test_the_outline_of_a_moved_obstacle_moves_with_it():
    arena = Map((1000, 1000), [], [Disc((500, 500), 150)])
    settings = {"map": arena, "disturbance": 1, "displacement": 150}
    report = evaluate(ScriptedWallFollower(), None, "nominal", 30, **settings)
    disc = 2 * np.pi * 150 / (2 * np.pi * 150 + 4 * (1000 - 55))
    shares = np.array([row["wall_covered"] for row in report.rows])
    assert shares[shares < 0.5] == pytest.approx(disc, abs=0.01)
    assert (shares < 0.5).any()


def test_recovery_is_the_end_of_the_last_bad_spell():
    rewards = np.ones((1_000, 5))
    rewards[200:400, 1] = 0  # the window from 340 to 440 is the last one under half
    rewards[200:400, 2] = rewards[600:700, 2] = 0
    rewards[900:, 3] = 0
    rewards[:200, 4] = 0  # nothing to go back to
    ledger = Ledger(5, 0, 200)
    for step in rewards:
        ledger.add(step)
    expected = {
        "recovered": [1, 1, 1, 0, np.nan],
        "steps_to_recover": [0, 240, 540, np.nan, np.nan],
    }
    np.testing.assert_equal(ledger.recovery(), expected)


def test_a_robot_recovers_once_its_wheel_is_mended():
    fault = {"kind": "weak_wheel", "wheel": "left", "fraction": 0.5, "start": 200, "stop": 500}
    report = evaluate(ScriptedWallFollower(), None, "nominal", 5, map="box", faults=fault)
    assert all(300 <= row["steps_to_recover"] <= 400 for row in report.rows)


def test_the_scripted_navigator_crosses_new_layouts_without_a_detour():
    condition = Condition("new", {"layout": None}, steps=3_000)
    report = evaluate(ScriptedNavigator(), None, condition, 50)
    [trial] = report.trials
    assert report.estimate(trial).mean > 0.9
    assert (
        1 < np.nanmin(trial.outcomes["path_ratio"]) < np.nanmean(trial.outcomes["path_ratio"]) < 1.4
    )


def test_the_shortest_paths_can_be_left_out():
    [row] = evaluate(ScriptedNavigator(), None, "nominal", 1, path_ratio=False).rows
    assert row["success"] and np.isnan(row["path_ratio"])
