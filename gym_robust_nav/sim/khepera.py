"""The wall-following task, on the robot of Michel's Khepera Simulator 2.0. Units are mm."""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, kernel
from gym_robust_nav.sim import rng
from gym_robust_nav.sim.capsules import Rays
from gym_robust_nav.sim.crowd import Crowd, cast_at_others
from gym_robust_nav.sim.faults import wheel_strengths
from gym_robust_nav.sim.queries import PLACES_TRIED, gap_at, is_buried, on_floor, random_point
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
    convert,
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


class Rules(NamedTuple):
    near: float  # a sensor saturates within this distance
    far: float  # and reads 0 beyond this one
    noise: float
    start_by_wall: bool
    noise_floor: bool
    reversing_costs: bool
    shortest: float  # in each episode, a sensor's range is scaled by a factor from this
    longest: float  # to this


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
    speed, straightness = (left + right) / 20, 1 - sqrt(absolute(right - left) / 20)
    # If turning made reversing cheaper, a robot could gain by wriggling back and driving on.
    robots.pay = where((speed < 0) & rules.reversing_costs, speed, speed * straightness)


def settle(rules: Rules, robots: Squad, blocked: Mask) -> None:
    robots.bumped = blocked | (robots.resting & robots.bumped)
    robots.pay = where(blocked, _penalty(rules, robots.pay), robots.pay)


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
        of_walls = readings = _read(rules, robot, to_walls)
        if places is not None:
            to_robots = cast_at_others(state.scene, Crowd(places, i), robot, rays_of(rules, robot))
            readings = _read(rules, robot, minimum(to_walls, to_robots))
        store(readings, observations, i)
        earned = (bits(of_walls > NEAR_WALL) != 0) & (bits(readings >= TOO_NEAR) == 0)
        robot.pay = either(earned, robot.pay, _penalty(rules, robot.pay))


def has_rays(rules: Rules) -> bool:
    return True


def flag(rules: Rules, robots: Squad) -> Mask:
    return robots.bumped


@inline
def rays_of(rules: Rules, robot: Record) -> Rays:
    x, y = _to_world(robot, load(SENSORS, FORWARD), load(SENSORS, LEFT))
    dx, dy = _to_world(robot, load(SENSORS, COS), load(SENSORS, SIN))
    return Rays(x, y, dx, dy, 0.0, SENSOR_RADIUS + rules.far * rules.longest + 1, None)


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
def _penalty(rules: Rules, pay: Float8) -> Float8:
    """What is left of the reward in a step that earns nothing."""
    return where((pay < 0) & rules.reversing_costs, pay, 0.0)


@inline
def _read(rules: Rules, robot: Record, distances: Float8) -> Float8:
    if rules.shortest != 1 or rules.longest != 1:
        shares = from_bytes(rng.draw(robot.noise_key, -1)) * (1 / 255)  # no step uses this draw
        distances = distances / (rules.shortest + shares * (rules.longest - rules.shortest))
    chance = rng.draw(robot.noise_key, 2 * robot.steps)
    gains = 1 + (from_bytes(chance) * (1 / 127.5) - 1) * (READING_NOISE * rules.noise)
    closeness = maximum((rules.far - distances) * (1 / (rules.far - rules.near)), 0)
    readings = where(distances <= rules.near, 1, minimum(closeness * closeness * gains, 1))
    if rules.noise_floor:
        counts = readings * FULL_READING + _floor(rng.draw(chance, 0)) * rules.noise
        whole = convert(minimum(counts, FULL_READING) + 0.5, np.int32)
        readings = convert(whole, np.float32) / FULL_READING
    return readings


@inline
def _floor(chance: rng.Key) -> Float8:
    """Counts that round to 0 in 48% of draws, to 1 to 7 in 43%, and to 8 to 14 in the rest."""
    shares = (from_bytes(chance) + 0.5) * (1 / 256)
    usual, rare = 0.5 + (shares - 0.48) * (7 / 0.43), 7.5 + (shares - 0.91) * (7 / 0.09)
    return maximum(maximum(usual, rare), 0)


@kernel
def random_start(scene: Scene, worlds: Worlds, world: int, by_wall: bool, key: rng.Key) -> Pose:
    least, most = WALL_GAPS if by_wall else (0.0, math.inf)
    for attempt in range(PLACES_TRIED):
        x, y = random_point(scene, rng.draw(key, 2 * attempt))
        if not (least <= gap_at(scene, worlds, world, x, y) <= most and on_floor(scene, x, y)):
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
