"""What happens to one lidar robot, from its start to its reward."""

import math
from typing import Any

from gym_robust_nav import rng
from gym_robust_nav._native import Array, Record, float32
from gym_robust_nav.geometry.queries import on_floor, random_point
from gym_robust_nav.geometry.world import World, gap, is_inside_solid, set_heading
from gym_robust_nav.task import Params, Scan
from gym_robust_nav.tasks.lidar.worlds import THICKET, thicket_ends

FARTHEST = 10.0  # The target's distance is observed up to this.
DISTANCE, BEARING_COS, BEARING_SIN, SPEED, TURN_RATE = range(5)  # They follow the beams.
OTHER_VALUES = 5

ROBOT_FIELDS = {
    "speed": "f8",  # These two are what the wheels are driven at, as odometry would report them.
    "turn_rate": "f8",
    "distance": "f8",  # It is from the target.
    "progress": "f8",  # So much nearer did the last step bring it.
    "target_ahead": "f8",  # The target lay so far ahead before the last step.
}

_ELBOW_ROOM = 0.5  # A random start or target has a gap of so many robot radii round the robot.
_PLACES_TRIED = 20_000


def begin(params: Params, robot: Record, world: World, key: rng.Key) -> bool:
    if math.isnan(robot.x):
        set_heading(robot, math.tau * rng.uniform(rng.draw(key, -1)))
    if params.world == THICKET and not thicket_ends(robot, world, key):
        return False
    for attempt in range(_PLACES_TRIED if math.isnan(robot.x + robot.target_x) else 0):
        if _try_ends(params, robot, world, rng.draw(key, attempt)):
            break
    robot.distance = math.hypot(robot.target_x - robot.x, robot.target_y - robot.y)
    return bool(robot.distance > params.target_radius)


def steer(params: Params, robot: Record, action: tuple[Any, Any]) -> None:
    robot.speed = _approach(robot.speed, action[0] * params.max_speed, params.speed_change)
    robot.turn_rate = _approach(
        robot.turn_rate, action[1] * params.max_turn_rate, params.turn_change
    )
    left = (robot.speed - robot.turn_rate * params.track / 2) * robot.left_gain
    right = (robot.speed + robot.turn_rate * params.track / 2) * robot.right_gain
    robot.advance = (left + right) / 2 * params.dt
    robot.turn = (right - left) / params.track * params.dt
    dx, dy = robot.target_x - robot.x, robot.target_y - robot.y
    robot.target_ahead = dx * robot.cos + dy * robot.sin


def after_move(params: Params, robot: Record) -> None:
    dx, dy = robot.target_x - robot.x, robot.target_y - robot.y
    distance = math.sqrt(dx * dx + dy * dy)
    robot.progress, robot.distance = robot.distance - distance, distance
    arrived = (distance <= params.target_radius) | _passed_target(params, robot, dx, dy)
    robot.success = arrived & (not robot.bumped)
    robot.terminated = robot.success | robot.bumped


def observe(params: Params, robot: Record, scan: Scan, observation: Array) -> None:
    beams, key = len(scan.ranges), rng.draw(robot.key, robot.steps)
    for beam in range(beams):
        observation[beam] = max(scan.ranges[beam], params.nearest) / params.farthest
    for beam in range(beams if params.lidar_noise else 0):
        noisy = scan.ranges[beam] + float32(params.lidar_noise * rng.normal(rng.draw(key, beam)))
        noisy = min(max(noisy, params.nearest), params.farthest) / params.farthest
        observation[beam] = noisy if scan.ranges[beam] < params.farthest else float32(1)
    dx, dy, others = robot.target_x - robot.x, robot.target_y - robot.y, observation[beams:]
    inverse = 1 / max(robot.distance, 1e-9)
    others[DISTANCE] = min(robot.distance / FARTHEST, 1.0)
    others[BEARING_COS] = (dx * robot.cos + dy * robot.sin) * inverse
    others[BEARING_SIN] = (dy * robot.cos - dx * robot.sin) * inverse
    others[SPEED] = robot.speed / params.max_speed
    others[TURN_RATE] = robot.turn_rate / params.max_turn_rate


def reward(params: Params, robot: Record, observation: Array) -> float:
    earned = params.progress_reward * robot.progress + params.arrival_reward * robot.success
    return float(earned - params.contact_penalty * robot.bumped - params.time_penalty * params.dt)


def info(params: Params, robot: Record) -> tuple[bool, ...]:
    return robot.success, robot.bumped


def _passed_target(params: Params, robot: Record, dx: float, dy: float) -> bool:
    """Whether the last arc ran through the target's circle, as a long step may."""
    ahead, left = dx * robot.cos + dy * robot.sin, dy * robot.cos - dx * robot.sin
    radius, turned = params.target_radius, abs(robot.turn)
    # The whole circle that the arc is part of meets the target's if this is small enough.
    offset = robot.turn * (dx * dx + dy * dy - radius * radius) - 2 * left * robot.advance
    neared, receded = robot.target_ahead * robot.advance > 0, ahead * robot.advance < 0
    on_arc = (neared & receded) | ((neared | receded) & (turned > math.pi)) | (turned >= math.tau)
    return bool(on_arc & (abs(offset) < 2 * radius * abs(robot.advance)))


def _approach(value: float, wanted: float, most: float) -> float:
    return min(max(wanted, value - most), value + most)


def _try_ends(params: Params, robot: Record, world: World, key: rng.Key) -> bool:
    """Draw whichever of the start and the target is not given, within range of the other."""
    has_start, has_target = not math.isnan(robot.x), not math.isnan(robot.target_x)
    x, y = (robot.target_x, robot.target_y) if has_target else (robot.x, robot.y)
    if not (has_start or has_target):
        x, y = random_point(world.scene, rng.draw(key, 0))
    least, most = params.target_distance
    distance, angle = least + (most - least) * rng.uniform(key), math.tau * rng.second_uniform(key)
    other_x, other_y = x + distance * math.cos(angle), y + distance * math.sin(angle)
    if not (
        (has_start or has_target or is_roomy(world, x, y)) and is_roomy(world, other_x, other_y)
    ):
        return False
    if has_target:
        robot.x, robot.y = other_x, other_y
    else:
        robot.x, robot.y, robot.target_x, robot.target_y = x, y, other_x, other_y
    return True


def is_roomy(world: World, x: float, y: float) -> bool:
    has_room = on_floor(world.scene, x, y) and gap(world, x, y) >= _ELBOW_ROOM * world.scene.radius
    return has_room and not is_inside_solid(world, x, y)
