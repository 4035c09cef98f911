"""A user's task gets a report with no code of its own, and adds to it in a few lines."""

import math
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from gym_robust_nav import evaluate
from gym_robust_nav.geometry.world import add_box, add_disc, move_disc
from gym_robust_nav.maps import Map
from gym_robust_nav.robustness import Condition, Metric, SuiteMaker
from gym_robust_nav.robustness.shortest import SHORTEST_PATH, SPL, ShortestPaths
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.tasks import Body, Task, register_task, setting
from tests.scanner import Scanner
from trainers import load_policy


def ahead(observations):
    return np.tile([1.0, 0.0], (len(observations), 1))


class Ahead:
    name, env_id = "courier-scripted", "Courier-v0"

    def reset(self, seeds):
        pass

    def act(self, observations, rewards):
        return ahead(observations)


def routes(task, folder):
    return [Condition(path.stem, {"map": path}) for path in sorted(folder.glob("*.json"))]


@dataclass(frozen=True, kw_only=True)
class Courier(Task):
    """A rectangle drives to a target, past a post and a walker if there are `shapes`."""

    env_id, has_target, target_radius, step_limit = "Courier-v0", True, 0.5, 200
    map: object = setting(Map((12, 8), start=(2, 4, 0), target=(10, 4)), "The map.")
    shapes: bool = setting(False, "Whether there are any.")

    def body(self):
        return Body.rectangle(0.6, 0.4)

    def observation_space(self):
        return spaces.Box(0, 12, (1,))

    def action_space(self):
        return spaces.Box(-1, 1, (2,))

    def room_for_shapes(self):
        return 6, 0

    @staticmethod
    def generate(params, world, memory, key):
        add_disc(world, 4.0, 5.0 if params.shapes else 7.0, 0.5)
        if params.shapes:
            add_disc(world, 6.0, 4.0, 1.8)
            add_box(world, 6.0, 1.5, 3.0, 3.0, 0.0)
        return True

    @staticmethod
    def animate(params, world, memory, places, key):
        move_disc(world, 0, 4.0, 7.1)

    @staticmethod
    def steer(params, robot, action):
        robot.advance = 0.125 * action[0]

    @staticmethod
    def after_move(params, robot):
        robot.success = math.hypot(robot.target_x - robot.x, robot.target_y - robot.y) <= 0.5
        robot.terminated = robot.success or robot.bumped

    @staticmethod
    def observe(params, robot, scan, observation):
        observation[0] = robot.x

    @staticmethod
    def reward(params, robot, observation):
        return robot.advance

    def metrics(self, usual):
        contact = Metric("contact", lambda batch: batch.each("bumps") > 0, (0, 1), style=".0%")
        return [*usual, contact, SHORTEST_PATH, SPL]

    def suites(self, usual):
        pace = Metric("pace", lambda batch: batch.each("success") / batch.steps, (0, 1))
        return usual | {"routes-v0": SuiteMaker(routes, needs_data=True, metrics=[pace])}

    @staticmethod
    def baselines():
        return [Ahead]


@pytest.fixture(autouse=True)
def registered():
    tasks = [register_task(task) for task in (Courier, Scanner)]
    yield
    for task in tasks:
        del gym.registry[task.env_id]


def test_a_task_with_no_evaluation_code_gets_the_usual_report_with_sectors(tmp_path):
    report = evaluate(ahead, Scanner.env_id, "all", 2, max_episode_steps=5, out=tmp_path)
    assert list(report.suites) == ["dead-sensors-v0", "faults-v1"]
    assert report.metrics == ("return", "score", "steps", "success")
    assert report.estimate(report.trials[0]).mean == pytest.approx(0.5)
    dead = [trial.task.faults[0].sensor for trial in report.suites["dead-sensors-v0"]["ahead"][1:]]
    assert dead == [tuple(range(first, first + 8)) for first in range(0, 64, 8)]
    assert report.trial("misaligned 0.3, sensors 56-63")
    assert report.worst[1]["condition"] == "action delay 5"
    assert "disturbance is left out" in str(report)


def test_a_tasks_own_metrics_are_in_the_rows_and_tables():
    report = evaluate(Ahead(), None, [Condition("clear"), Condition("post", {"shapes": True})], 1)
    found = [
        [row[name] for name in ("success", "contact", "shortest_path", "spl")]
        for row in report.rows
    ]
    np.testing.assert_allclose(found, [[1, 0, 7.5, 1], [0, 1, np.nan, 0]])
    assert report.metrics[0] == "success" and "contact" in str(report)


def test_without_shortest_paths_there_is_no_weighted_success():
    report = evaluate(Ahead(), None, "nominal", 1, path_ratio=False, shapes=True)
    assert "spl" not in report.rows[0] and "spl" not in report.metrics


def test_the_shortest_path_goes_round_a_tasks_fixed_shapes_and_through_its_moving_ones():
    simulation = Simulation(Courier(shapes=True))
    simulation.reset(simulation.new_observations(), None, [0])
    paths = ShortestPaths(simulation)
    simulation.step(np.zeros((1, 2)))
    # The disc inside the robot clears the post on a circle of radius 2.
    expected = 2 * math.sqrt(4**2 - 2**2) + 2 * math.pi / 3 - 0.5
    assert paths.lengths(needed=np.ones(1, bool)) == pytest.approx([expected], abs=1e-4)


def test_a_suite_reads_its_data_and_brings_its_own_main_metric(tmp_path):
    for name, x in ("far", 10), ("near", 5):
        Map((12, 8), start=(2, 4, 0), target=(x, 4)).save(tmp_path / f"{name}.json")
    report = evaluate(Ahead(), None, ["nominal", "routes"], 1, data=tmp_path)
    np.testing.assert_allclose([row["pace"] for row in report.rows], [np.nan, 1 / 60, 1 / 20])
    assert [row["metric"] for row in report.worst] == ["success", "pace"]
    assert "mean: 0.033" in str(report)
    for data in None, tmp_path / "absent":
        with pytest.raises(ValueError, match="--data FOLDER"):
            evaluate(Ahead(), None, "routes", data=data)


def test_a_tasks_baseline_is_found_by_name():
    assert isinstance(load_policy("courier-scripted"), Ahead)
