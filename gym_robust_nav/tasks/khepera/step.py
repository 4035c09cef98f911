"""What happens to one Khepera, from its start to its reward."""

import math
from typing import Any

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import Array, Record, float32, kernel
from gym_robust_nav.geometry.queries import PLACES_TRIED, on_floor, random_point
from gym_robust_nav.geometry.robots import Pose
from gym_robust_nav.geometry.world import World, gap, is_inside_solid, set_heading
from gym_robust_nav.task import Params, Scan

RADIUS = 27.5
TOP_SPEED = 10.0
FULL_READING = 1023.0
NEAR_WALL, TOO_NEAR = 100 / FULL_READING, 1000 / FULL_READING  # Readings between these earn.
MOVE_NOISE, TURN_NOISE, READING_NOISE = 0.1, 0.05, 0.1

SENSORS = 8
SENSOR_PLACES = np.transpose(  # [sensor, (ahead, left)]
    [[9.5, 18, 24.5, 24.5, 18, 9.5, -23, -23], [23, 17.5, 5.5, -5.5, -17.5, -23, -9.5, 9.5]]
)
SENSOR_ANGLES = np.radians([90, 45, 0, 0, -45, -90, 180, 180])

WALL_GAPS = (23.0, 37.0)  # A start by a wall has a gap between these.
WALL_ANGLE = 0.4

ROBOT_FIELDS = {
    "left_speed": "f8",  # These two are what the wheels really gave, from -10 to 10.
    "right_speed": "f8",
    "by_wall": "?",  # A wall is near, and nothing is too near.
}


def begin(params: Params, robot: Record, world: World, key: rng.Key) -> bool:
    if math.isnan(robot.x):
        robot.x, robot.y, heading = random_start(world, params.start_by_wall, key)
        set_heading(robot, heading)
    return not math.isnan(robot.x)


def steer(params: Params, robot: Record, action: tuple[Any, Any]) -> None:
    """The robot turns on the spot, and then goes straight."""
    robot.left_speed = left = action[0] * float32(TOP_SPEED) * robot.left_gain
    robot.right_speed = right = action[1] * float32(TOP_SPEED) * robot.right_gain
    chance = rng.draw(robot.key, 2 * robot.steps + 1)
    turn_error = TURN_NOISE * params.noise * (2 * rng.uniform(chance) - 1)
    move_error = MOVE_NOISE * params.noise * (2 * rng.second_uniform(chance) - 1)
    cos, sin = _small_rotation((right - left) * (0.01 * (1 + turn_error)))
    robot.cos, robot.sin = cos * robot.cos - sin * robot.sin, cos * robot.sin + sin * robot.cos
    robot.advance = (left + right) * (0.25 * (1 + move_error))


def observe(params: Params, robot: Record, scan: Scan, observation: Array) -> None:
    near_wall = too_near = False
    for sensor in range(SENSORS):
        observation[sensor] = reading = _read(params, robot, sensor, scan.ranges[sensor])
        too_near |= reading >= float32(TOO_NEAR)
        near_wall |= _read(params, robot, sensor, scan.without_robots[sensor]) > float32(NEAR_WALL)
    robot.by_wall = near_wall and not too_near


def reward(params: Params, robot: Record, observation: Array) -> float:
    speed = (robot.left_speed + robot.right_speed) / 20
    straightness = 1 - math.sqrt(abs(robot.right_speed - robot.left_speed) / 20)
    if params.reversing_costs and speed < 0:
        # If turning made reversing cheaper, a robot could gain by wriggling back and driving on.
        return float(speed)
    return float(speed * straightness) if robot.by_wall and not robot.bumped else 0.0


def info(params: Params, robot: Record) -> tuple[bool, ...]:
    return (robot.bumped,)


def _small_rotation(angle: float) -> tuple[float, float]:
    """A step turns at most 0.3 rad, where these series are exact to 1e-12."""
    s = angle * angle
    cos = (1 - s * (1 / 2)) + s * s * ((1 / 24 - s * (1 / 720)) + s * s * (1 / 40320))
    sin = angle * ((1 - s * (1 / 6)) + s * s * ((1 / 120 - s * (1 / 5040)) + s * s * (1 / 362880)))
    return cos, sin


def _read(params: Params, robot: Record, sensor: int, distance: Any) -> Any:
    """All of this is in float32, so that eight sensors can share each instruction."""
    zero, one = float32(0), float32(1)
    if params.scales_ranges:
        share = rng.byte(rng.draw(robot.key, -1), sensor) * float32(1 / 255)  # No step draws -1.
        distance /= params.shortest + share * params.spread
    chance = rng.draw(robot.key, 2 * robot.steps)
    gain = one + (rng.byte(chance, sensor) * float32(1 / 127.5) - one) * params.gain_noise
    closeness = max((params.far - distance) * params.slope, zero)
    reading = one if distance <= params.near else min(closeness * closeness * gain, one)
    if params.noise_floor:
        floor = _noise_floor(rng.byte(rng.draw(chance, 0), sensor)) * float32(params.noise)
        counts = min(reading * float32(FULL_READING) + floor, float32(FULL_READING))
        reading = float32(np.int32(counts + float32(0.5))) / float32(FULL_READING)
    return reading


def _noise_floor(byte: Any) -> Any:
    """Counts that round to 0 in 48% of draws, to 1 to 7 in 43%, and to 8 to 14 in the rest."""
    share = (byte + float32(0.5)) * float32(1 / 256)
    usual = float32(0.5) + (share - float32(0.48)) * float32(7 / 0.43)
    rare = float32(7.5) + (share - float32(0.91)) * float32(7 / 0.09)
    return max(usual, rare, float32(0))


@kernel
def random_start(world: World, by_wall: bool, key: rng.Key) -> Pose:
    least, most = WALL_GAPS if by_wall else (0.0, math.inf)
    for attempt in range(PLACES_TRIED):
        x, y = random_point(world.scene, rng.draw(key, 2 * attempt))
        if not (least <= gap(world, x, y) <= most and on_floor(world.scene, x, y)):
            continue
        swing = 2 * rng.uniform(rng.draw(key, 2 * attempt + 1)) - 1
        heading = math.pi * swing
        if by_wall:
            # The gap grows straight away from the nearest wall, except midway between two.
            away_x = gap(world, x + 1, y) - gap(world, x - 1, y)
            away_y = gap(world, x, y + 1) - gap(world, x, y - 1)
            if away_x * away_x + away_y * away_y < 3.99:
                continue
            heading = math.atan2(-away_x, away_y) + WALL_ANGLE * swing
        if not is_inside_solid(world, x, y):
            return x, y, heading
    return math.nan, math.nan, math.nan
