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
        ("aim_x", "f8"),  # where it is trying to go in this step
        ("aim_y", "f8"),
        ("stride", "f8"),  # how far that is
        ("pay", "f8"),  # the step's reward: what the action would earn, until the outcome is known
        ("target_x", "f8"),  # NaN where the task has no target
        ("target_y", "f8"),
        ("remaining", "f8"),  # the distance to the target; 0 on arrival
        ("leeway", "f8"),  # a Khepera can travel this far with no test for walls
        ("patch_x", "f8"),  # where its patch was filled; NaN if that is out of date
        ("patch_y", "f8"),
        ("travelled", "f8"),
        ("noise_key", "u8"),
        ("steps", "i8"),
        ("moves", "i8"),  # tried, so bumps are among them
        ("bumps", "i8"),
        ("world", "i8"),  # its lane's
        ("patch_blocks", "u1"),
        ("heading", "u1"),  # navigation's, in sixteenths of a turn
        ("blocked", "?"),  # in this step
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


class State(NamedTuple):
    rules: Any  # the task's: its class selects the task's functions
    displacement: float  # of a perturbed body
    drift: int | None  # steps between perturbations; with None, that code is not even compiled
    step_limit: int
    scene: Scene
    worlds: Worlds
    lanes: Array  # LANE [lane]
    robots: Array  # ROBOT [lane * robots a lane]
    patches: Array  # float32 [robot, block, field, slot]: see `patches`
    faults: FaultState
    trails: Array  # float32 [robot, point, xy]; no points unless the env renders
