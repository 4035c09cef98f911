"""The navigation task: a disc with 16 headings crosses a cluttered field to a target."""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, uint64
from gym_robust_nav.sim import rng
from gym_robust_nav.sim.capsules import Rays
from gym_robust_nav.sim.crowd import Crowd, cast_at_others
from gym_robust_nav.sim.patches import expect_look, look_nearby
from gym_robust_nav.sim.queries import overlaps
from gym_robust_nav.sim.scene import Scene
from gym_robust_nav.sim.simd import WIDTH, either, full, load, maximum, minimum, pick
from gym_robust_nav.sim.state import NOWHERE, Pose, State

RADIUS = 5.0
ARRIVAL = 5.0  # how near the target counts as there
SIGHT = 32.0  # the longest ray
MOVE_COST = 1e-4
HEADINGS = 16

MOVE, LEFT, RIGHT, WAIT = range(4)
ACTIONS = 4
BUMPED, NEARER, DISTANCE, BEARING_COS, BEARING_SIN, FIRST_RAY = range(6)
RAY_TURNS = (0, 1, -1, 2, -2)  # each ray's direction, in headings to the left
_RAYS = len(RAY_TURNS)

# Multiples of 2^-30 add up without rounding, so a move and its opposite cancel exactly.
_ANGLES = np.arange(HEADINGS) * (2 * math.pi / HEADINGS)
_COS, _SIN = np.round(np.array([np.cos(_ANGLES), np.sin(_ANGLES)]) * 2**30) / 2**30
_RAY_HEADINGS = (np.arange(HEADINGS)[:, None] + np.resize(RAY_TURNS, WIDTH)) % HEADINGS
_RAY_DX, _RAY_DY = _COS[_RAY_HEADINGS].astype(np.float32), _SIN[_RAY_HEADINGS].astype(np.float32)
TURNS = np.array([0, 1, -1, 0])  # by action


class Rules(NamedTuple):
    rays: bool  # whether the observation goes beyond the paper's two senses
    diagonal: float  # of the arena: the unit of the observed distance


def is_valid(rules: Rules, action: int) -> bool:
    return 0 <= action < ACTIONS


def action_at(rules: Rules, actions: Array, robot: int) -> int:
    return int(actions[robot])


def draw_start(rules: Rules, state: State, world: int, key: rng.Key) -> Pose:
    return NOWHERE  # a start is always given, with a target that it can reach


def face(rules: Rules, robot: Record, heading: float) -> None:
    robot.heading = 0
    turn(robot, int(np.rint(heading * (HEADINGS / (2 * math.pi)))))
    robot.remaining = _distance(robot)


def aim(rules: Rules, state: State, index: int, robot: Record, action: int) -> None:
    """Like `settle`, it has no branch on the action, which a processor could not foresee."""
    if rules.rays:
        expect_look(state, index)
    turn(robot, TURNS[uint64(action)])
    stride = either(action == MOVE, 1.0, 0.0)
    robot.aim_x, robot.aim_y = robot.x + stride * robot.cos, robot.y + stride * robot.sin
    robot.stride, robot.pay = stride, -MOVE_COST * stride


def collides(rules: Rules, state: State, index: int, robot: Record) -> bool:
    return overlaps(state.scene, look_nearby(state, index, robot, robot.aim_x, robot.aim_y, None))


def settle(rules: Rules, robot: Record, blocked: bool) -> float:
    idle, before, after = robot.stride == 0, robot.remaining, _distance(robot)
    robot.bumped = blocked | (idle & robot.bumped)
    robot.nearer = (after < before) | (idle & robot.nearer)
    robot.arrived = after <= ARRIVAL
    robot.remaining = either(robot.arrived, 0.0, after)
    return float(before - robot.remaining + robot.pay)


def sense(
    rules: Rules,
    state: State,
    index: int,
    robot: Record,
    crowd: Crowd | None,
    observations: Array,
) -> bool:
    out = uint64(index)
    observations[out, BUMPED] = robot.bumped
    observations[out, NEARER] = robot.nearer
    if rules.rays:
        dx, dy = robot.target_x - robot.x, robot.target_y - robot.y
        distance = _distance(robot)
        inverse = 1 / max(distance, 1e-9)
        observations[out, DISTANCE] = distance / rules.diagonal
        observations[out, BEARING_COS] = (dx * robot.cos + dy * robot.sin) * inverse
        observations[out, BEARING_SIN] = (dy * robot.cos - dx * robot.sin) * inverse

        rays = rays_of(rules, state.scene, robot)
        _, lengths = look_nearby(state, index, robot, robot.x, robot.y, rays)
        lengths = minimum(lengths, cast_at_others(state.scene, crowd, robot, rays))
        readings = minimum(maximum(lengths * (1 / SIGHT), 0), 1)
        for ray in range(_RAYS):
            observations[out, FIRST_RAY + ray] = pick(readings, ray)
    return True


def flag(rules: Rules, robot: Record) -> bool:
    return bool(robot.arrived)


@inline
def rays_of(rules: Rules, scene: Scene, robot: Record) -> Rays:
    dx, dy = load(_RAY_DX, robot.heading), load(_RAY_DY, robot.heading)
    # The outermost two are a right angle apart, so each is the normal of the other.
    wedge = (pick(dx, 3), pick(dy, 3)), (pick(dx, 4), pick(dy, 4))
    return Rays(full(0), full(0), dx, dy, RADIUS, RADIUS + SIGHT + 0.5, wedge)


@inline
def turn(robot: Record, headings: int) -> None:
    """To the left."""
    robot.heading = (robot.heading + headings) & (HEADINGS - 1)
    robot.cos, robot.sin = _COS[robot.heading], _SIN[robot.heading]


@inline
def _distance(robot: Record) -> float:
    dx, dy = robot.target_x - robot.x, robot.target_y - robot.y
    return math.sqrt(dx * dx + dy * dy)
