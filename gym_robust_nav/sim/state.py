"""Everything that a simulation remembers, as plain arrays.

An *env* is one copy of the task's world. It holds one robot, or several that share it.
"""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav._native.packed import Bound
from gym_robust_nav.faults.kernels import FaultTable
from gym_robust_nav.geometry.neighbour_lists import NeighbourLists
from gym_robust_nav.geometry.rays import RayTable
from gym_robust_nav.geometry.robots import ROBOT_GEOMETRY, Worlds
from gym_robust_nav.task import Task

ENV = np.dtype(
    [
        ("seed", "u8"),  # It is that of the last seeded reset.
        ("episode", "i8"),  # It counts the resets since then.
        ("disturbance", "f8"),  # NaN stands for the task's usual one.
        ("moved", "i8"),  # So many bodies move in each perturbation.
        ("clock", "i8"),  # It counts the steps of a world that changes by itself.
        ("map", "i8"),
        ("variant", "i8"),
    ]
)

ROBOT = ROBOT_GEOMETRY | {
    "target_x": "f8",  # These two are NaN in a task without targets.
    "target_y": "f8",
    "left_gain": "f8",  # The wheels give these shares of their speeds.
    "right_gain": "f8",
    "key": "u8",  # This is the key of its own random numbers in this episode.
    "steps": "i8",
    "bumps": "i8",
    "path_length": "f8",
    "reward": "f8",
    "flags": "u2",  # It has a bit for each row of `Results.flags`.
    "success": "?",
    "done": "?",  # Its episode is over, or has yet to begin.
}

TERMINATED, TRUNCATED, FIRST_INFO = range(3)
TRAIL_EVERY = 4  # So many steps lie between the points of a trail.
TRAIL_POINTS = 2_560


class Functions(NamedTuple):
    """The task's own, and the tests that suit its robot."""

    steer: Any
    after_move: Any
    animate: Any
    observe: Any
    reward: Any
    info: Any
    test_moves: Any
    moves_meet: Any
    cast_rays: Any


class Commands(NamedTuple):
    """The actions as they take effect: clipped, and late if a fault delays them."""

    like: Any  # `steer` takes an action of this type.
    low: Array  # float32, for each number of a whole batch's actions
    high: Array
    values: Array  # float32 [robot, number]


class Sensors(NamedTuple):
    rays: RayTable
    misaligned: RayTable  # It has a row for each robot if a fault turns rays.
    angles: Array  # float32 [(wanted, applied), robot, ray]: how far those are turned
    groups: Array  # float32 [robot, group, ray]: the ranges
    ranges: Array  # float32 [robot, ray]: the same memory


class State(NamedTuple):
    task: Functions
    params: Any
    step_limit: int
    robots_per_env: int
    displacement: float
    drift_every: int | None  # With None here and below, that code is not even compiled.
    worlds: Worlds
    lists: NeighbourLists | None
    sensors: Sensors | None
    without_robots: Array | None  # float32 [robot, ray], where robots share a world
    faults: FaultTable
    commands: Commands
    envs: Array  # ENV [env]
    robots: Array  # It has batches of `ROBOT` and the task's own fields, for env after env.
    places: Array  # float64 [env, point, xy]: room for its robots' places, and for their targets
    true_observations: Array  # float32 [robot, value], with no rows unless they are wanted
    trails: Array  # float32 [robot, point, xy], with no points unless the env renders


class Physics(NamedTuple):
    """What a driver steps. Each kernel is compiled once, whatever calls it."""

    state: State
    move: Bound  # (actions, first robot, last robot)
    sense: Bound  # (observations, first robot, last robot)
    reset: Bound  # (thread, env, robot, rank)


class Results(NamedTuple):
    observations: Array  # float32 [robot, value]
    rewards: Array  # float64 [robot]
    flags: Array  # bool [(TERMINATED, TRUNCATED, each key of the task's info), robot]


def outcomes(task: Task) -> list[tuple[bool, bool, dict[str, Any]]]:
    """`terminated`, `truncated` and `info`, for each value of a robot's `flags`."""
    keys = [*enumerate(task.info_keys, FIRST_INFO)]
    return [
        (
            bool(flags >> TERMINATED & 1),
            bool(flags >> TRUNCATED & 1),
            {key: bool(flags >> bit & 1) for bit, key in keys},
        )
        for flags in range(1 << FIRST_INFO + len(keys))
    ]
