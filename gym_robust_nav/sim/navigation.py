"""The navigation task: a disc with 16 headings crosses a cluttered field to a target."""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, uint64
from gym_robust_nav.sim import rng
from gym_robust_nav.sim.capsules import Rays
from gym_robust_nav.sim.crowd import cast_at_others, crowd_of
from gym_robust_nav.sim.simd.arrays import load, on_stack, permute, put, put_pairs, take
from gym_robust_nav.sim.simd.loops import set_bits
from gym_robust_nav.sim.simd.squads import Squad, member_at, squad_at
from gym_robust_nav.sim.simd.vectors import (
    WIDTH,
    Float8,
    Integer8,
    Mask,
    bits,
    full,
    maximum,
    minimum,
    pick,
    sqrt,
    where,
)
from gym_robust_nav.sim.state import BATCH, NOWHERE, Pose, State

RADIUS = 5.0
ARRIVAL = 5.0  # how near the target counts as there
SIGHT = 32.0  # the longest ray
MOVE_COST = 1e-4
HEADINGS = 16

MOVE, LEFT, RIGHT, WAIT = range(4)
ACTIONS = 4
BUMPED, NEARER, DISTANCE, BEARING_COS, BEARING_SIN, FIRST_RAY = range(6)
RAY_TURNS = (0, 1, -1, 2, -2)  # each ray's direction, in headings to the left
_new_senses = on_stack((FIRST_RAY, WIDTH), np.float32)  # [value, robot]

# Multiples of 2^-30 add up without rounding, so a move and its opposite cancel exactly.
_ANGLES = np.arange(HEADINGS) * (2 * math.pi / HEADINGS)
_COS, _SIN = np.round(np.array([np.cos(_ANGLES), np.sin(_ANGLES)]) * 2**30) / 2**30
_COS_HALVES, _SIN_HALVES = _COS.reshape(2, WIDTH), _SIN.reshape(2, WIDTH)
_RAY_HEADINGS = (np.arange(HEADINGS)[:, None] + np.resize(RAY_TURNS, WIDTH)) % HEADINGS
_RAY_DX, _RAY_DY = _COS[_RAY_HEADINGS].astype(np.float32), _SIN[_RAY_HEADINGS].astype(np.float32)


class Rules(NamedTuple):
    rays: bool  # whether the observation goes beyond the paper's two senses
    diagonal: float  # of the arena: the unit of the observed distance


def are_valid(rules: Rules, actions: Array, first: int) -> Mask:
    action = take(actions, first)
    return (action >= 0) & (action < ACTIONS)


def draw_start(rules: Rules, state: State, world: int, key: rng.Key) -> Pose:
    return NOWHERE  # a start is always given, with a target that it can reach


def face(rules: Rules, robot: Record, heading: float) -> None:
    robot.heading = int(np.rint(heading * (HEADINGS / (2 * math.pi)))) % HEADINGS
    robot.cos, robot.sin = _COS[robot.heading], _SIN[robot.heading]
    robot.squared = _squared_distance(robot)


def steer(rules: Rules, state: State, first: int, robots: Squad, actions: Array) -> None:
    action = where(robots.resting, WAIT, take(actions, first))
    robots.heading = heading = (robots.heading + turn_of(action)) & (HEADINGS - 1)
    robots.cos, robots.sin = _by_heading(_COS_HALVES, heading), _by_heading(_SIN_HALVES, heading)
    robots.stride = where(action == MOVE, 1.0, 0.0)


def settle(rules: Rules, robots: Squad, blocked: Mask) -> None:
    idle, before, after = robots.stride == 0, robots.squared, _squared_distance(robots)
    robots.bumped = blocked | (idle & robots.bumped)
    robots.nearer = (after < before) | (idle & robots.nearer)
    robots.arrived = arrived = after <= ARRIVAL**2
    robots.squared = where(arrived, 0.0, after)


def sense(
    rules: Rules,
    state: State,
    first: int,
    last: int,
    places: Array | None,
    lengths: Array,
    observations: Array,
) -> None:
    for at in range(first, last, WIDTH):
        robots = squad_at(state.robots, at)
        before, robots.remaining = robots.remaining, sqrt(robots.squared)
        robots.pay = before - robots.remaining - MOVE_COST * robots.stride
        if rules.rays:
            _sense_all(rules, state, at, places, lengths, observations)
        else:
            put_pairs(observations, at, robots.bumped, robots.nearer, robots.stepping)


def has_rays(rules: Rules) -> bool:
    return rules.rays


def flag(rules: Rules, robots: Squad) -> Mask:
    return robots.arrived


@inline
def rays_of(rules: Rules, robot: Record) -> Rays:
    dx, dy = load(_RAY_DX, robot.heading), load(_RAY_DY, robot.heading)
    # The outermost two are a right angle apart, so each is the normal of the other.
    wedge = (pick(dx, 3), pick(dy, 3)), (pick(dx, 4), pick(dy, 4))
    return Rays(full(0), full(0), dx, dy, RADIUS, RADIUS + SIGHT + 0.5, wedge)


@inline
def turn_of(action: Integer8) -> Integer8:
    """In headings to the left."""
    return where(action == LEFT, 1, where(action == RIGHT, -1, 0))


@inline
def _sense_all(
    rules: Rules,
    state: State,
    first: int,
    places: Array | None,
    lengths: Array,
    observations: Array,
) -> None:
    robots, senses = squad_at(state.robots, first), _new_senses()
    dx, dy = robots.target_x - robots.x, robots.target_y - robots.y
    distance = sqrt(_squared_distance(robots))
    inverse = 1 / maximum(distance, 1e-9)
    put(senses[BUMPED], 0, robots.bumped)
    put(senses[NEARER], 0, robots.nearer)
    put(senses[DISTANCE], 0, distance / rules.diagonal)
    put(senses[BEARING_COS], 0, (dx * robots.cos + dy * robots.sin) * inverse)
    put(senses[BEARING_SIN], 0, (dy * robots.cos - dx * robots.sin) * inverse)
    for slot in set_bits(bits(robots.stepping)):
        i, robot = first + slot, member_at(state.robots, first + slot)
        for value in range(FIRST_RAY):
            observations[uint64(i), value] = senses[value, uint64(slot)]
        to_robots = cast_at_others(state.scene, crowd_of(places, i), robot, rays_of(rules, robot))
        readings = minimum(load(lengths, i % BATCH), to_robots) * (1 / SIGHT)
        put(observations[uint64(i)], FIRST_RAY, minimum(maximum(readings, 0), 1))


@inline
def _by_heading(halves: Array, heading: Integer8) -> Float8:
    low, high = permute(load(halves, 0), heading), permute(load(halves, 1), heading)
    return where(heading < WIDTH, low, high)


@inline
def _squared_distance(robots: Squad) -> Float8:
    dx, dy = robots.target_x - robots.x, robots.target_y - robots.y
    return dx * dx + dy * dy
