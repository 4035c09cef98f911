"""Everything that a simulation remembers, as plain arrays.

A *lane* is one copy of the environment. It holds one robot, or several that share its world.
"""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav.jit import Array
from gym_robust_nav.sim.faults import FaultState
from gym_robust_nav.sim.patches import Patches
from gym_robust_nav.sim.scene import Scene, Worlds
from gym_robust_nav.sim.simd.arrays import on_stack
from gym_robust_nav.sim.simd.squads import EVERYONE, new_squads
from gym_robust_nav.sim.simd.vectors import WIDTH

LANE = np.dtype(
    [
        ("seed", "u8"),  # of the last seeded reset
        ("episode", "i8"),  # resets since then
        ("moved", "i8"),  # how many bodies a perturbation moves
        ("world", "i8"),  # its row of `Worlds`
    ]
)

ROBOT = [
    ("x", "f8"),
    ("y", "f8"),
    ("cos", "f8"),  # of the heading
    ("sin", "f8"),
    ("leeway", "f4"),  # no solid is nearer to its rim than this
    ("stride", "f8"),  # how far it is trying to go in this step: ahead, or back if negative
    ("aim_x", "f4"),  # where that would take it
    ("aim_y", "f4"),
    ("gap", "f4"),  # its leeway there; negative if it cannot go
    ("pay", "f8"),  # the step's reward, once it has sensed
    ("travelled", "f8"),
    ("steps", "i8"),
    ("began", "i8"),  # its world's step count when its episode began: 0 unless it restarted
    ("moves", "i8"),  # tried, so bumps are among them
    ("bumps", "i8"),
    ("world", "i8"),  # its lane's
    ("noise_key", "u8"),
    ("heading", "i8"),  # navigation's, in sixteenths of a turn
    ("target_x", "f8"),  # NaN where the task has no target
    ("target_y", "f8"),
    ("squared", "f8"),  # its distance to the target, squared; 0 on arrival
    ("remaining", "f8"),  # the root of that when it last sensed: a root is slow, and GP needs none
    ("patch_x", "f4"),  # the centre of its patch
    ("patch_y", "f4"),
    ("patch_blocks", "u4"),  # 0 if it has none, or if the place is too crowded to copy
    ("bumped", "?"),  # by the last move
    ("nearer", "?"),
    ("arrived", "?"),
    ("stepping", "?"),  # it takes part in this step
    ("strayed", "?"),  # its aim has left its patch
    ("unsure", "?"),  # its gap must be measured
    ("resting", "?"),  # its episode is over
]

Pose = tuple[float, float, float]  # x, y and heading in radians
NOWHERE = (np.nan, np.nan, np.nan)

BATCH = 128  # robots whose data stays in the fastest cache from one phase of a step to the next
batch_rows = on_stack((BATCH, WIDTH), np.float32)  # a row for each robot of a batch

TRAIL_EVERY = 4  # steps between the points of a trail
TRAIL_POINTS = 2_560


class State(NamedTuple):
    rules: Any  # the task's: its class selects the task's functions
    displacement: float  # of a perturbed body
    drift: int | None  # steps between perturbations; with None, that code is not even compiled
    step_limit: int
    robots_a_lane: int
    scene: Scene
    worlds: Worlds
    lanes: Array  # LANE [lane]
    robots: Array  # squads of ROBOT, lane after lane
    patches: Patches | None  # a fast robot has none
    faults: FaultState
    spared: Array  # float64 [lane, point, xy]: room for the places that drift must leave free
    trails: Array  # float32 [robot, point, xy]; no points unless the env renders


def new_robots(count: int) -> Array:
    """They rest until they are reset. Those that only fill up the last squad rest for ever."""
    robots = new_squads(ROBOT, count)
    robots["resting"] = EVERYONE
    return robots
