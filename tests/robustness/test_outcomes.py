"""The outcomes beside reward, and the baselines."""

import numpy as np
import pytest

from gym_robust_nav import KHEPERA, evaluate
from gym_robust_nav.maps import Disc, Map, Polygon
from gym_robust_nav.robustness import Condition
from gym_robust_nav.robustness.rewards import RewardTotals
from gym_robust_nav.tasks.khepera.baseline import ScriptedWallFollower
from gym_robust_nav.tasks.navigation.baseline import ScriptedNavigator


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


@pytest.mark.parametrize(("floor", "rooms"), [("all", 2), ("one", 1)])
def test_a_run_covers_its_length_of_the_floors_walls_and_not_a_far_side(floor, rooms):
    # The robot runs from x = 300 to 800, 35 from the wall, and sees 69 along it either way.
    arena = Map((1000, 600), [Polygon.rectangle(0, 299, 1000, 301)])
    condition = Condition("run", {"map": arena, "start": (300, 336, 0), "noise": 0}, steps=100)
    [row] = evaluate(Routine((1, 1)), KHEPERA, condition, 1, floor=floor).rows
    reachable = rooms * (2 * (1000 - 55) + 2 * (299 - 55))
    assert row["wall_covered"] == pytest.approx((480 + 2 * 69) / reachable, rel=0.046)


def test_the_outline_of_a_moved_obstacle_moves_with_it():
    arena = Map((1000, 1000), [], [Disc((500, 500), 150)])
    settings = {"map": arena, "disturbance": 1, "displacement": 150}
    report = evaluate(ScriptedWallFollower(), None, "nominal", 30, **settings)
    disc = 2 * np.pi * 150 / (2 * np.pi * 150 + 4 * (1000 - 55))
    shares = np.array([row["wall_covered"] for row in report.rows])
    assert shares[shares < 0.5] == pytest.approx(disc, abs=0.01)
    assert (shares < 0.5).any()


def recovery(rewards, fault):
    totals, steps = RewardTotals(rewards.shape[1], len(rewards), 0, fault), len(rewards)
    totals.add(rewards, np.zeros((0, 3)))
    return totals.recovered(steps), totals.steps_to_recover(steps)


def test_recovery_is_the_end_of_the_bad_spell_that_the_fault_began():
    rewards = np.ones((1_000, 7))
    rewards[200:400, 1] = 0
    rewards[200:400, 2] = rewards[600:700, 2] = 0  # A later lapse does not count.
    rewards[210:400, 3] = rewards[420:500, 3] = 0  # Nor does a short respite.
    rewards[700:, 4] = 0
    rewards[200:, 5] = 0.4
    rewards[:200, 6] = 0  # There is nothing to go back to.
    expected = [1, 1, 1, 1, 0, 0, np.nan], [0, 200, 200, 300, *[np.nan] * 3]
    np.testing.assert_equal(recovery(rewards, 200), expected)


def test_an_erratic_robot_that_a_fault_does_not_harm_needs_no_time_to_recover():
    spells = np.random.default_rng(0).random((40, 500)) > 0.2
    rewards = np.repeat(spells, 50, axis=0).astype(float)
    recovered, steps = recovery(rewards, 500)
    assert recovered.mean() > 0.99 and np.nanmedian(steps) == 0 and np.nanmean(steps) < 50
    rewards[500:800] = 0
    assert np.nanmedian(recovery(rewards, 500)[1]) == 300


def test_a_robot_recovers_once_its_wheel_is_mended():
    fault = {"kind": "weak_wheel", "wheel": "left", "fraction": 0.5, "start": 200, "stop": 500}
    report = evaluate(ScriptedWallFollower(), None, "nominal", 5, map="box", faults=fault)
    assert all(290 <= row["steps_to_recover"] <= 350 for row in report.rows)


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
