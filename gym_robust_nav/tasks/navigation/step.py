"""What happens to one navigating robot, from its start to its reward."""

import math

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import Array, Record, float32, inline
from gym_robust_nav.geometry.world import World, free_place
from gym_robust_nav.task import Params, Scan

RADIUS = 5.0
ARRIVAL = 5.0  # A robot that is so near to its target has arrived.
SIGHT = 32.0
MOVE_COST = 1e-4
HEADINGS = 16

MOVE, LEFT, RIGHT, WAIT = range(4)
ACTIONS = 4
BUMPED, NEARER, DISTANCE, BEARING_COS, BEARING_SIN, FIRST_RAY = range(6)
RAY_TURNS = (0, 1, -1, 2, -2)  # These are the rays' directions, in headings to the left.

ROBOT_FIELDS = {
    "heading": "i8",  # It is in sixteenths of a turn.
    "moves": "i8",  # It counts those that were tried, so bumps are among them.
    "squared": "f8",  # It is the distance to the target, squared, and 0 on arrival.
    "squared_before": "f8",
    "diagonal": "f8",  # The arena's diagonal is the unit of the observed distance.
    "last_bumped": "?",  # These two tell of the last move, and outlast turns and waits.
    "last_nearer": "?",
}

# Multiples of 2^-30 add up without rounding, so a move and its opposite cancel exactly.
_COS_1, _COS_2, _COS_3 = (
    round(math.cos(math.tau * i / HEADINGS) * 2**30) / 2**30 for i in (1, 2, 3)
)
_CANDIDATES = 16


def begin(params: Params, robot: Record, world: World, key: rng.Key) -> bool:
    heading = math.atan2(robot.sin, robot.cos)
    if math.isnan(robot.x):
        robot.x, robot.y = _far_from(robot.target_x, robot.target_y, world, rng.draw(key, 0))
        heading = math.tau * rng.uniform(rng.draw(key, 1))
    if math.isnan(robot.target_x):
        robot.target_x, robot.target_y = _far_from(robot.x, robot.y, world, rng.draw(key, 2))
    robot.heading = int(np.rint(heading * (HEADINGS / math.tau))) % HEADINGS
    robot.cos, robot.sin = _direction(robot.heading)
    robot.squared = _squared_distance(robot)
    robot.diagonal = math.hypot(world.scene.width, world.scene.height)
    return bool(robot.squared > ARRIVAL**2)


def steer(params: Params, robot: Record, action: int) -> None:
    robot.heading = (robot.heading + turn_of(action)) & (HEADINGS - 1)
    robot.cos, robot.sin = _direction(robot.heading)
    robot.advance = 1.0 if action == MOVE else 0.0


def after_move(params: Params, robot: Record) -> None:
    moved, squared = robot.advance > 0, _squared_distance(robot)
    robot.moves += moved
    robot.last_bumped = robot.bumped | (robot.last_bumped & (not moved))
    robot.last_nearer = (squared < robot.squared) | (robot.last_nearer & (not moved))
    robot.success = robot.terminated = squared <= ARRIVAL**2
    robot.squared_before, robot.squared = robot.squared, 0.0 if robot.success else squared


def observe(params: Params, robot: Record, scan: Scan, observation: Array) -> None:
    observation[BUMPED], observation[NEARER] = robot.last_bumped, robot.last_nearer
    if len(scan.ranges):
        dx, dy = robot.target_x - robot.x, robot.target_y - robot.y
        distance = math.sqrt(dx * dx + dy * dy)
        inverse = 1 / max(distance, 1e-9)
        observation[DISTANCE] = distance / robot.diagonal
        observation[BEARING_COS] = (dx * robot.cos + dy * robot.sin) * inverse
        observation[BEARING_SIN] = (dy * robot.cos - dx * robot.sin) * inverse
        for ray in range(len(RAY_TURNS)):
            observation[FIRST_RAY + ray] = max(scan.ranges[ray], float32(0)) * float32(1 / SIGHT)


def reward(params: Params, robot: Record, observation: Array) -> float:
    gained = math.sqrt(robot.squared_before) - math.sqrt(robot.squared)
    return float(gained - MOVE_COST * robot.advance)


@inline
def turn_of(action: int) -> int:
    """In headings to the left."""
    return int(action == LEFT) - int(action == RIGHT)


def _direction(heading: int) -> tuple[float, float]:
    """The cosine and sine of a heading. Vector instructions can choose quickly, but not look up."""
    odd, second_half = heading & 1, heading & 2
    cos = (_COS_3 if odd else _COS_2) if second_half else (_COS_1 if odd else 1.0)
    sin = (_COS_1 if odd else _COS_2) if second_half else (_COS_3 if odd else 0.0)
    cos, sin = (0 - sin, cos) if heading & 4 else (cos, sin)
    return (0 - cos, 0 - sin) if heading & 8 else (cos, sin)


def _squared_distance(robot: Record) -> float:
    dx, dy = robot.target_x - robot.x, robot.target_y - robot.y
    return float(dx * dx + dy * dy)


def _far_from(x: float, y: float, world: World, key: rng.Key) -> tuple[float, float]:
    """A free place at least half as far from (x, y) as the farthest of some, or any for NaN."""
    farthest, chosen, place = 0.0, 0.0, free_place(world, rng.draw(key, _CANDIDATES))
    for candidate in range(0 if math.isnan(x + place[0]) else _CANDIDATES):
        other = free_place(world, rng.draw(key, candidate))
        distance = math.hypot(other[0] - x, other[1] - y)
        farthest = max(farthest, distance)
        if chosen < farthest / 2:
            chosen, place = distance, other
    return place
