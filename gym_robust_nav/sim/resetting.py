"""Begins episodes: draws each one's variant of the world, and puts the robots in it."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, kernel, routine
from gym_robust_nav.sim import rng, task
from gym_robust_nav.sim.crowd import Crowd, announce, meets_others
from gym_robust_nav.sim.faults import begin_faults
from gym_robust_nav.sim.frozen import Frozen, thaw
from gym_robust_nav.sim.links import Trip
from gym_robust_nav.sim.passage import is_open
from gym_robust_nav.sim.patches import drop_patch
from gym_robust_nav.sim.perturb import perturb
from gym_robust_nav.sim.scene import FIRST_LANE, HOME, copy_world
from gym_robust_nav.sim.simd.squads import member_at, squad_at
from gym_robust_nav.sim.simd.vectors import WIDTH
from gym_robust_nav.sim.state import State
from gym_robust_nav.sim.stepping import observe_robots

VARIANTS_TRIED = 1_000
_STARTS_TRIED = 2_000  # for one robot of a crowd


class Start(NamedTuple):
    """Where a robot begins, and where it should go. An x of NaN leaves the start to chance."""

    x: float
    y: float
    heading: float
    target_x: float
    target_y: float


@kernel
def draw_worlds(
    frozen: Frozen, lanes: Array, original: int, spared: Array, trip: Trip | None
) -> bool:
    """Returns False if a lane found none."""
    state = thaw(frozen)
    for i in range(len(lanes)):  # noqa: SIM110  (kernels have no generators)
        if not draw_world(state, lanes[i], original, spared, trip):
            return False
    return True


@routine
def draw_world(state: State, lane: int, original: int, spared: Array, trip: Trip | None) -> bool:
    """Give a lane a variant of the world `original`, if one is found.

    No body moves onto the points `spared`, and the trip stays possible.
    """
    scene, worlds, record = state.scene, state.worlds, state.lanes[lane]
    if record.moved == 0 and original == HOME:
        record.world = HOME
        return True
    record.world = world = FIRST_LANE + lane
    key = rng.stream_key(record.seed, record.episode, rng.WORLD, 0)
    for attempt in range(VARIANTS_TRIED):
        copy_world(worlds, original, world)
        variant = rng.draw(key, attempt)
        usable = perturb(scene, worlds, world, record.moved, state.displacement, spared, variant)
        if trip is not None:
            usable = usable and is_open(scene, worlds, world, trip)
        if usable:
            return True
    return False


@kernel
def start_lanes(frozen: Frozen, lanes: Array, start: Start, observations: Array) -> bool:
    """Returns False if a lane found no place to start."""
    state = thaw(frozen)
    for i in range(len(lanes)):  # noqa: SIM110
        if not start_lane(state, lanes[i], start, observations):
            return False
    return True


@routine
def start_lane(state: State, lane: int, start: Start, observations: Array) -> bool:
    """Begin an episode in a lane of one robot, if it finds a place."""
    first = lane - lane % WIDTH
    squad_at(state.robots, first).stepping = False
    if not _begin(state, lane, lane, 0, start, 0):
        return False
    observe_robots(state, observations, first, lane + 1, None)
    return True


@kernel
def start_crowd(frozen: Frozen, places: Array, starts: Array, observations: Array) -> int:
    """Begin an episode for the robots of one lane. Returns the first that did not fit, or -1.

    `starts` has a row for each robot. `places` must be empty.
    """
    state = thaw(frozen)
    for by_chance in False, True:  # those whose start is given go first
        for i in range(len(starts)):
            start = Start(starts[i, 0], starts[i, 1], starts[i, 2], starts[i, 3], starts[i, 4])
            if np.isnan(start.x) != by_chance:
                continue
            robot, crowd = member_at(state.robots, i), Crowd(places, i)
            for attempt in range(_STARTS_TRIED if by_chance else 1):
                if not _begin(state, 0, i, i, start, attempt):
                    return i
                if not meets_others(state.scene, crowd, robot.x, robot.y):
                    break
            else:
                return i
            announce(crowd, robot, False)
    observe_robots(state, observations, 0, len(starts), places)
    return -1


@routine
def _begin(state: State, lane: int, index: int, rank: int, start: Start, attempt: int) -> bool:
    """Reset robot number `index`, which is number `rank` of its lane."""
    record, robot = state.lanes[lane], member_at(state.robots, index)
    x, y, heading = start.x, start.y, start.heading
    if np.isnan(x):
        key = rng.draw(rng.stream_key(record.seed, record.episode, rng.START, rank), attempt)
        x, y, heading = task.draw_start(state.rules, state, record.world, key)
        if np.isnan(x):
            return False
    robot.world, robot.x, robot.y = record.world, x, y
    robot.target_x, robot.target_y = start.target_x, start.target_y
    task.face(state.rules, robot, heading)
    drop_patch(robot)
    robot.noise_key = rng.stream_key(record.seed, record.episode, rng.NOISE, rank)
    robot.steps = robot.began = robot.moves = robot.bumps = 0
    robot.travelled = 0.0
    robot.bumped = robot.nearer = robot.arrived = robot.resting = False
    robot.stepping = True
    begin_faults(state.faults, index, record.seed, record.episode, rank)
    return True
