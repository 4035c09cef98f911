"""The navigation task: a disc with 16 headings crosses a cluttered field to a target."""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline
from gym_robust_nav.sim import rng
from gym_robust_nav.sim.capsules import Rays
from gym_robust_nav.sim.crowd import Crowd, cast_at_others
from gym_robust_nav.sim.queries import look
from gym_robust_nav.sim.simd import WIDTH, full, load, maximum, minimum, pick
from gym_robust_nav.sim.state import NOWHERE, Move, Pose, State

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
_TURNS = np.array([0, 1, HEADINGS - 1, 0], np.uint8)  # by action


class Rules(NamedTuple):
    rays: bool  # whether the observation goes beyond the paper's two senses
    diagonal: float  # of the arena: the unit of the observed distance


def is_valid(rules: Rules, action: int) -> bool:
    return 0 <= action < ACTIONS


def action_at(rules: Rules, actions: Array, robot: int) -> int:
    return int(actions[robot])


def action_from(rules: Rules, numbers: Array) -> int:
    return int(numbers[0])


def draw_start(rules: Rules, state: State, robot: Record, key: rng.Key) -> Pose:
    return NOWHERE  # a start is always given, with a target that it can reach


def face(rules: Rules, robot: Record, heading: float) -> None:
    _set_heading(robot, int(np.rint(heading * (HEADINGS / (2 * math.pi)))))
    robot.remaining = _squared_distance(robot)


def aim(rules: Rules, state: State, index: int, robot: Record, action: int) -> Move:
    if action != MOVE:
        _set_heading(robot, robot.heading + _TURNS[np.uint64(action)])
        return Move(robot.x, robot.y, 0.0, 0.0)
    return Move(robot.x + robot.cos, robot.y + robot.sin, 1.0, -MOVE_COST)


def settle(rules: Rules, robot: Record, move: Move, blocked: bool) -> float:
    if move.length == 0:
        return 0.0
    robot.bumped = blocked
    if blocked:
        robot.nearer = False
        return move.pay
    before, after = robot.remaining, _squared_distance(robot)
    robot.nearer = after < before
    robot.arrived = after <= ARRIVAL * ARRIVAL
    robot.remaining = 0.0 if robot.arrived else after
    return math.sqrt(before) - math.sqrt(robot.remaining) + move.pay


def sense(
    rules: Rules, state: State, robot: Record, crowd: Crowd | None, observations: Array, at: int
) -> bool:
    out = np.uint64(at)
    observations[out, BUMPED] = robot.bumped
    observations[out, NEARER] = robot.nearer
    if rules.rays:
        dx, dy = robot.target_x - robot.x, robot.target_y - robot.y
        distance = math.sqrt(dx * dx + dy * dy)
        inverse = 1 / max(distance, 1e-9)
        observations[out, DISTANCE] = distance / rules.diagonal
        observations[out, BEARING_COS] = (dx * robot.cos + dy * robot.sin) * inverse
        observations[out, BEARING_SIN] = (dy * robot.cos - dx * robot.sin) * inverse

        rays = Rays(full(0), full(0), load(_RAY_DX, robot.heading), load(_RAY_DY, robot.heading))
        gap, lengths = look(state.scene, state.worlds, robot.world, robot.x, robot.y, rays, RADIUS)
        robot.leeway = gap
        lengths = minimum(lengths, cast_at_others(state.scene, crowd, robot, rays, RADIUS))
        readings = minimum(maximum(lengths * (1 / SIGHT), 0), 1)
        for ray in range(_RAYS):
            observations[out, FIRST_RAY + ray] = pick(readings, ray)
    return True


def flag(rules: Rules, robot: Record) -> bool:
    return bool(robot.arrived)


@inline
def _set_heading(robot: Record, heading: int) -> None:
    robot.heading = heading & (HEADINGS - 1)
    robot.cos, robot.sin = _COS[robot.heading], _SIN[robot.heading]


@inline
def _squared_distance(robot: Record) -> float:
    dx, dy = robot.target_x - robot.x, robot.target_y - robot.y
    return float(dx * dx + dy * dy)
