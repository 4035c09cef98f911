"""The BARN benchmark, read from a user's clone of the repository the-barn-challenge."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.format import read_array

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.conditions import Condition
from gym_robust_nav.robustness.metrics import Batch, Metric
from gym_robust_nav.robustness.suites import SuiteMaker, without_own_map
from gym_robust_nav.tasks.lidar.metrics import time_to_arrive

if TYPE_CHECKING:
    from gym_robust_nav.tasks.lidar.config import LidarNav

TEST_WORLDS = range(0, 300, 6)
START, TARGET = (-2.25, 3.0, 1.57), (-2.25, 13.0)
_TIME_LIMIT = 100.0
_TOP_SPEED = 2.0
_CELL, _FIRST_CELL = 0.15, (-4.575, 5.075)  # The reference paths are lists of cells.
_MOST_CELLS = 1_000
_IN_A_CLONE = "jackal_helper/worlds/BARN"
_CAUTION = (
    "BARN is run here in a kinematic world, without inertia, skid or errors of localisation. This "
    "score is not a Gazebo score, and cannot be compared with those of the BARN Challenge."
)


def reference_time(world: Path) -> float:
    """The seconds that a world's reference path takes at the Jackal's top speed."""
    path = world.parent / "path_files" / f"{world.stem.replace('world', 'path')}.npy"
    try:
        with path.open("rb") as file:
            cells = read_array(file).astype(float, casting="safe")
    except Exception as error:  # NumPy's reader has a dozen types of error.
        raise ValueError(f"the reference path {path} cannot be read: {error}") from None
    if cells.shape[1:] != (2,) or not (np.abs(cells) < _MOST_CELLS).all():
        raise ValueError(f"the reference path {path} must be a list of cells (a, b)")
    points = np.vstack([START[:2], cells * _CELL + _FIRST_CELL, TARGET])
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum() / _TOP_SPEED)


def _score(batch: Batch) -> Array:
    reference = reference_time(batch.condition.env["map"])
    seconds: Array = time_to_arrive(batch).clip(2 * reference, 8 * reference)
    return np.nan_to_num(np.asarray(reference / seconds))


def _conditions(task: "LidarNav", data: Path) -> list[Condition]:
    """`data` is the clone, or its folder of worlds."""
    folder = (data / _IN_A_CLONE if (data / _IN_A_CLONE).is_dir() else data).absolute()
    rules = {"robot": "jackal", "start": START, "target": TARGET, "target_radius": 1.0, "people": 0}
    rules |= without_own_map(type(task)) | {"target_distance": type(task).target_distance}
    steps, conditions = math.floor(_TIME_LIMIT / task.dt + 1e-6), []
    for number in TEST_WORLDS:
        if not (world := folder / f"world_{number}.world").is_file():
            raise ValueError(
                f"{world} is missing: data must be a clone of the-barn-challenge, or its folder "
                f"{_IN_A_CLONE}, with all {len(TEST_WORLDS)} test worlds"
            )
        reference_time(world)  # A bad file is found now, and not after the other worlds.
        conditions.append(Condition(f"world {number}", rules | {"map": world}, steps=steps))
    return conditions


SCORE = Metric("barn_score", _score, (0.0, 0.5), heading="BARN score", note=lambda _: _CAUTION)
BARN = SuiteMaker(_conditions, needs_data=True, metrics=[SCORE], episodes=10, sample_of="worlds")
