"""Everything that a simulation remembers, as plain arrays.

A *lane* is one copy of the environment. It holds one robot, or several that share its world.
"""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav.jit import Array
from gym_robust_nav.sim.faults import FaultState
from gym_robust_nav.sim.scene import Scene, Worlds

LANE = np.dtype(
    [
        ("seed", "u8"),  # of the last seeded reset
        ("episode", "i8"),  # resets since then
        ("moved", "i8"),  # how many bodies a perturbation moves
        ("world", "i8"),  # its row of `Worlds`
    ]
)

ROBOT = np.dtype(
    [
        ("x", "f8"),
        ("y", "f8"),
        ("cos", "f8"),  # of the heading
        ("sin", "f8"),
        ("target_x", "f8"),  # NaN where the task has no target
        ("target_y", "f8"),
        ("remaining", "f8"),  # the square of the distance to the target; 0 on arrival
        ("leeway", "f8"),  # it can travel this far with no test for walls
        ("travelled", "f8"),
        ("noise_key", "u8"),
        ("steps", "i8"),
        ("moves", "i8"),  # tried, so bumps are among them
        ("bumps", "i8"),
        ("world", "i4"),  # its lane's
        ("heading", "u1"),  # navigation's, in sixteenths of a turn
        ("bumped", "?"),  # by the last move
        ("nearer", "?"),
        ("arrived", "?"),
        ("resting", "?"),  # its episode is over
    ],
    align=True,
)

Pose = tuple[float, float, float]  # x, y and heading in radians
NOWHERE = (np.nan, np.nan, np.nan)

TRAIL_EVERY = 4  # steps between the points of a trail
TRAIL_POINTS = 2_560


class Move(NamedTuple):
    """What a robot is about to try."""

    x: float
    y: float
    length: float
    pay: float  # the part of the reward that the action alone decides


class State(NamedTuple):
    rules: Any  # the task's: its class selects the task's functions
    displacement: float  # of a perturbed body
    drift_every: int  # 0 for never
    step_limit: int  # 0 for none
    scene: Scene
    worlds: Worlds
    lanes: Array  # LANE [lane]
    robots: Array  # ROBOT [lane * robots a lane]
    faults: FaultState
    trails: Array  # float32 [robot, point, xy]; no points unless the env renders
