"""The wall-following task, on the robot of Michel's Khepera Simulator 2.0. Units are mm."""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, kernel
from gym_robust_nav.sim import rng
from gym_robust_nav.sim.capsules import Rays
from gym_robust_nav.sim.crowd import Crowd, cast_at_others
from gym_robust_nav.sim.faults import wheel_strengths
from gym_robust_nav.sim.queries import gap_at, gap_of, is_buried, look, overlaps
from gym_robust_nav.sim.scene import Scene, Worlds
from gym_robust_nav.sim.simd import (
    Float8,
    bits,
    either,
    from_bytes,
    load,
    maximum,
    minimum,
    store,
    where,
)
from gym_robust_nav.sim.state import NOWHERE, Pose, State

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

Action = tuple[np.float32, np.float32]


class Rules(NamedTuple):
    near: float  # a sensor saturates within this distance
    far: float  # and reads 0 beyond this one
    noise: float
    start_by_wall: bool


def is_valid(rules: Rules, action: Action) -> bool:
    return math.isfinite(action[0]) & math.isfinite(action[1])


def action_at(rules: Rules, actions: Array, robot: int) -> Action:
    return actions[robot, 0], actions[robot, 1]


def draw_start(rules: Rules, state: State, world: int, key: rng.Key) -> Pose:
    return random_start(state.scene, state.worlds, world, rules.start_by_wall, key)


def face(rules: Rules, robot: Record, heading: float) -> None:
    robot.cos, robot.sin = math.cos(heading), math.sin(heading)


def aim(rules: Rules, state: State, index: int, robot: Record, action: Action) -> None:
    left_strength, right_strength = wheel_strengths(state.faults, index, robot.steps + 1)
    left, right = _speed(action[0]) * left_strength, _speed(action[1]) * right_strength
    chance = rng.draw(robot.noise_key, 2 * robot.steps + 1)
    turn_error = TURN_NOISE * rules.noise * (2 * rng.uniform(chance) - 1)
    move_error = MOVE_NOISE * rules.noise * (2 * rng.second_uniform(chance) - 1)
    _turn(robot, (right - left) * (0.01 * (1 + turn_error)))
    stride = (left + right) * (0.25 * (1 + move_error))
    robot.aim_x, robot.aim_y = robot.x + stride * robot.cos, robot.y + stride * robot.sin
    robot.stride = abs(stride)
    robot.pay = (left + right) / 20 * (1 - math.sqrt(abs(right - left) / 20))


def collides(rules: Rules, state: State, index: int, robot: Record) -> bool:
    if robot.stride < robot.leeway:
        return False
    return overlaps(
        state.scene, look(state.scene, state.worlds, robot.world, robot.aim_x, robot.aim_y, None)
    )


def settle(rules: Rules, robot: Record, blocked: bool) -> float:
    robot.bumped = blocked
    return float(either(blocked, 0.0, robot.pay))


def sense(
    rules: Rules,
    state: State,
    index: int,
    robot: Record,
    crowd: Crowd | None,
    observations: Array,
) -> bool:
    rays = rays_of(rules, state.scene, robot)
    seen = look(state.scene, state.worlds, robot.world, robot.x, robot.y, rays)
    to_walls, robot.leeway = seen[1], gap_of(state.scene, seen) - state.scene.rounding
    errors = from_bytes(rng.draw(robot.noise_key, 2 * robot.steps)) * (1 / 127.5) - 1
    gains = 1 + errors * (READING_NOISE * rules.noise)
    of_walls = readings = _read(rules, to_walls, gains)
    if crowd is not None:
        to_robots = cast_at_others(state.scene, crowd, robot, rays)
        readings = _read(rules, minimum(to_walls, to_robots), gains)
    store(readings, observations, index)
    return bool((bits(of_walls > NEAR_WALL) != 0) & (bits(readings >= TOO_NEAR) == 0))


def flag(rules: Rules, robot: Record) -> bool:
    return bool(robot.bumped)


@inline
def rays_of(rules: Rules, scene: Scene, robot: Record) -> Rays:
    x, y = _to_world(robot, load(SENSORS, FORWARD), load(SENSORS, LEFT))
    dx, dy = _to_world(robot, load(SENSORS, COS), load(SENSORS, SIN))
    return Rays(x, y, dx, dy, 0.0, scene.reach, None)


@inline
def _speed(command: np.float32) -> float:
    return float(min(max(command, np.float32(-1)), np.float32(1)) * np.float32(TOP_SPEED))


@inline
def _turn(robot: Record, angle: float) -> None:
    """A step turns at most 0.3 rad, where these series are exact to 1e-12."""
    s = angle * angle
    cos = (1 - s * (1 / 2)) + s * s * ((1 / 24 - s * (1 / 720)) + s * s * (1 / 40320))
    sin = angle * ((1 - s * (1 / 6)) + s * s * ((1 / 120 - s * (1 / 5040)) + s * s * (1 / 362880)))
    robot.cos, robot.sin = _to_world(robot, cos, sin)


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
