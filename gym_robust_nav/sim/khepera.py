"""The wall-following task, on the robot of Michel's Khepera Simulator 2.0. Units are mm."""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, kernel
from gym_robust_nav.sim import rng
from gym_robust_nav.sim.capsules import Rays
from gym_robust_nav.sim.crowd import Crowd, cast_at_others
from gym_robust_nav.sim.faults import wheel_strengths
from gym_robust_nav.sim.queries import gap_at, is_buried
from gym_robust_nav.sim.scene import Scene, Worlds
from gym_robust_nav.sim.simd.arrays import load, store, take_pairs
from gym_robust_nav.sim.simd.instructions import either
from gym_robust_nav.sim.simd.loops import among
from gym_robust_nav.sim.simd.squads import Squad, member_at
from gym_robust_nav.sim.simd.vectors import (
    Float8,
    Mask,
    absolute,
    bits,
    from_bytes,
    maximum,
    minimum,
    sqrt,
    where,
)
from gym_robust_nav.sim.state import BATCH, NOWHERE, Pose, State

RADIUS = 27.5
TOP_SPEED = 10.0
FULL_READING = 1023.0
NEAR_WALL, TOO_NEAR = 100 / FULL_READING, 1000 / FULL_READING  # the readings that earn a reward
MOVE_NOISE, TURN_NOISE, READING_NOISE = 0.1, 0.05, 0.1

FORWARD, LEFT, COS, SIN = range(4)
_DIRECTIONS = np.radians([90, 45, 0, 0, -45, -90, 180, 180])
SENSORS = np.array(
    [
        [9.5, 18, 24.5, 24.5, 18, 9.5, -23, -23],
        [23, 17.5, 5.5, -5.5, -17.5, -23, -9.5, 9.5],
        np.cos(_DIRECTIONS).round(12),
        np.sin(_DIRECTIONS).round(12),
    ],
    np.float32,
)
SENSOR_RADIUS = float(np.hypot(SENSORS[FORWARD], SENSORS[LEFT]).max())

WALL_GAPS = (23.0, 37.0)  # of a start by a wall
WALL_ANGLE = 0.4
_STARTS_TRIED = 200_000


class Rules(NamedTuple):
    near: float  # a sensor saturates within this distance
    far: float  # and reads 0 beyond this one
    noise: float
    start_by_wall: bool


def are_valid(rules: Rules, actions: Array, first: int) -> Mask:
    left, right = take_pairs(actions, first)
    return (absolute(left) < math.inf) & (absolute(right) < math.inf)


def draw_start(rules: Rules, state: State, world: int, key: rng.Key) -> Pose:
    return random_start(state.scene, state.worlds, world, rules.start_by_wall, key)


def face(rules: Rules, robot: Record, heading: float) -> None:
    robot.cos, robot.sin = math.cos(heading), math.sin(heading)


def steer(rules: Rules, state: State, first: int, robots: Squad, actions: Array) -> None:
    left, right = take_pairs(actions, first)
    left_strength, right_strength = wheel_strengths(state.faults, first, robots.steps + 1)
    left, right = _speed(robots, left) * left_strength, _speed(robots, right) * right_strength
    chance = rng.draw(robots.noise_key, 2 * robots.steps + 1)
    turn_error = TURN_NOISE * rules.noise * (2 * rng.uniform(chance) - 1)
    move_error = MOVE_NOISE * rules.noise * (2 * rng.second_uniform(chance) - 1)
    _turn(robots, (right - left) * (0.01 * (1 + turn_error)))
    robots.stride = (left + right) * (0.25 * (1 + move_error))
    robots.pay = (left + right) / 20 * (1 - sqrt(absolute(right - left) / 20))


def settle(rules: Rules, robots: Squad, blocked: Mask) -> None:
    robots.bumped = blocked | (robots.resting & robots.bumped)
    robots.pay = where(blocked, 0.0, robots.pay)


def sense(
    rules: Rules,
    state: State,
    first: int,
    last: int,
    places: Array | None,
    lengths: Array,
    observations: Array,
) -> None:
    for i in among(state.robots, first, last).stepping:
        robot = member_at(state.robots, i)
        to_walls = load(lengths, i % BATCH)
        errors = from_bytes(rng.draw(robot.noise_key, 2 * robot.steps)) * (1 / 127.5) - 1
        gains = 1 + errors * (READING_NOISE * rules.noise)
        of_walls = readings = _read(rules, to_walls, gains)
        if places is not None:
            to_robots = cast_at_others(state.scene, Crowd(places, i), robot, rays_of(rules, robot))
            readings = _read(rules, minimum(to_walls, to_robots), gains)
        store(readings, observations, i)
        earned = (bits(of_walls > NEAR_WALL) != 0) & (bits(readings >= TOO_NEAR) == 0)
        robot.pay = either(earned, robot.pay, 0.0)


def has_rays(rules: Rules) -> bool:
    return True


def flag(rules: Rules, robots: Squad) -> Mask:
    return robots.bumped


@inline
def rays_of(rules: Rules, robot: Record) -> Rays:
    x, y = _to_world(robot, load(SENSORS, FORWARD), load(SENSORS, LEFT))
    dx, dy = _to_world(robot, load(SENSORS, COS), load(SENSORS, SIN))
    return Rays(x, y, dx, dy, 0.0, SENSOR_RADIUS + rules.far + 1, None)


@inline
def _speed(robots: Squad, command: Float8) -> Float8:
    return where(robots.resting, 0, minimum(maximum(command, -1), 1) * TOP_SPEED)


@inline
def _turn(robots: Squad, angle: Float8) -> None:
    """A step turns at most 0.3 rad, where these series are exact to 1e-12."""
    s = angle * angle
    cos = (1 - s * (1 / 2)) + s * s * ((1 / 24 - s * (1 / 720)) + s * s * (1 / 40320))
    sin = angle * ((1 - s * (1 / 6)) + s * s * ((1 / 120 - s * (1 / 5040)) + s * s * (1 / 362880)))
    robots.cos, robots.sin = _to_world(robots, cos, sin)


@inline
def _to_world(robot: Record, forward: Float8, left: Float8) -> tuple[Float8, Float8]:
    return forward * robot.cos - left * robot.sin, forward * robot.sin + left * robot.cos


@inline
def _read(rules: Rules, distances: Float8, gains: Float8) -> Float8:
    closeness = maximum((rules.far - distances) * (1 / (rules.far - rules.near)), 0)
    return where(distances <= rules.near, 1, minimum(closeness * closeness * gains, 1))


@kernel
def random_start(scene: Scene, worlds: Worlds, world: int, by_wall: bool, key: rng.Key) -> Pose:
    least, most = WALL_GAPS if by_wall else (0.0, math.inf)
    for attempt in range(_STARTS_TRIED):
        place = rng.draw(key, 2 * attempt)
        x, y = rng.uniform(place) * scene.width, rng.second_uniform(place) * scene.height
        gap = gap_at(scene, worlds, world, x, y)
        if not least <= gap <= most:
            continue
        swing = 2 * rng.uniform(rng.draw(key, 2 * attempt + 1)) - 1
        heading = math.pi * swing
        if by_wall:
            # The gap grows straight away from the nearest wall, except midway between two.
            away_x = gap_at(scene, worlds, world, x + 1, y) - gap_at(scene, worlds, world, x - 1, y)
            away_y = gap_at(scene, worlds, world, x, y + 1) - gap_at(scene, worlds, world, x, y - 1)
            if away_x * away_x + away_y * away_y < 3.99:
                continue
            heading = math.atan2(-away_x, away_y) + WALL_ANGLE * swing
        if not is_buried(scene, worlds, world, x, y):
            return x, y, heading
    return NOWHERE
