"""People: discs that walk in straight lines between free places, and never into a robot.

They pass through each other.
"""

import math

from gym_robust_nav import rng
from gym_robust_nav._native import Array
from gym_robust_nav.geometry.world import World, add_disc, free_place, gap, move_disc
from gym_robust_nav.task import Params
from gym_robust_nav.tasks.lidar.worlds import THICKET, is_on_course

RADIUS = 0.25
SLOWEST, FASTEST = 0.3, 1.2
# A world remembers these numbers for each person.
SHAPE, X, Y, STEP_X, STEP_Y, STEPS_LEFT = range(6)
NUMBERS = 6

_ROOM = 0.05  # A person keeps this far from walls and robots.
_LONGEST_WALK = 6.0
_PLACES_TRIED = 200
_AWAY = 1e6


def add_people(params: Params, world: World, memory: Array, key: rng.Key) -> bool:
    """Returns False if there is no room for one."""
    for i in range(params.people):
        person = memory[NUMBERS * i :]
        for attempt in range(_PLACES_TRIED):
            x, y = free_place(world, rng.draw(rng.draw(key, i), attempt))
            if math.isnan(x):
                return False
            if _room_at(world, x, y) > 0 and (params.world != THICKET or is_on_course(world, x, y)):
                person[SHAPE], person[X], person[Y] = add_disc(world, x, y, RADIUS), x, y
                move_disc(world, int(person[SHAPE]), x, y)  # This marks it as no post.
                break
        else:
            return False
    return True


def walk(params: Params, world: World, memory: Array, robots: Array, key: rng.Key) -> None:
    apart = RADIUS + world.scene.radius + _ROOM
    limit, out_of_reach = apart**2, (apart + FASTEST * params.dt) ** 2
    if params.drifts:
        _stop_at_moved_obstacles(params, world, memory)
    for i in range(params.people):
        person = memory[NUMBERS * i :]
        if person[STEPS_LEFT] < 1:
            _plan_walk(params, world, memory, person, rng.draw(key, i))
        step_x, step_y = person[STEP_X], person[STEP_Y]
        for robot in range(len(robots)):
            dx, dy = robots[robot, 0] - person[X], robots[robot, 1] - person[Y]
            if dx * dx + dy * dy > out_of_reach:
                continue
            if (
                dx * step_x + dy * step_y > 0
                and _squared_distance_to_move(dx, dy, step_x, step_y) < limit
            ):
                person[STEPS_LEFT] = 0
        if person[STEPS_LEFT] >= 1:
            person[X], person[Y] = person[X] + step_x, person[Y] + step_y
            person[STEPS_LEFT] -= 1
    for i in range(params.people):
        person = memory[NUMBERS * i :]
        move_disc(world, int(person[SHAPE]), person[X], person[Y])


def _stop_at_moved_obstacles(params: Params, world: World, memory: Array) -> None:
    _hide_people(params, world, memory)
    for i in range(params.people):
        person = memory[NUMBERS * i :]
        room = _room_at(world, person[X] + person[STEP_X], person[Y] + person[STEP_Y])
        if room < 0 and room < _room_at(world, person[X], person[Y]):
            person[STEPS_LEFT] = 0


def _hide_people(params: Params, world: World, memory: Array) -> None:
    """People ignore each other, or two who stopped in one place would be stuck there for good."""
    for i in range(params.people):
        move_disc(world, int(memory[NUMBERS * i + SHAPE]), _AWAY, _AWAY)


def _plan_walk(params: Params, world: World, memory: Array, person: Array, key: rng.Key) -> None:
    """Pick a direction and a speed, and find how far that way is free."""
    angle = math.tau * rng.uniform(key)
    speed = SLOWEST + (FASTEST - SLOWEST) * rng.second_uniform(key)
    cos, sin, free, last_room = math.cos(angle), math.sin(angle), 0.0, 0.0
    _hide_people(params, world, memory)
    while free < _LONGEST_WALK:
        # Any stride within the room at its start is free. A walk may begin close to a wall, or
        # against an obstacle that has drifted, and must then lead away from it.
        room = _room_at(world, person[X] + free * cos, person[Y] + free * sin)
        if free > 0 and room < min(last_room, 2 * _ROOM):
            break
        free, last_room = free + max(room, 0.0) + _ROOM / 2, room
    stride = speed * params.dt
    person[STEP_X], person[STEP_Y] = stride * cos, stride * sin
    person[STEPS_LEFT] = (free - _ROOM / 2) // stride


def _squared_distance_to_move(x: float, y: float, move_x: float, move_y: float) -> float:
    """From a point ahead to the straight move from (0, 0) to (move_x, move_y)."""
    share = min((x * move_x + y * move_y) / (move_x * move_x + move_y * move_y), 1.0)
    return (x - share * move_x) ** 2 + (y - share * move_y) ** 2


def _room_at(world: World, x: float, y: float) -> float:
    return gap(world, x, y) + world.scene.radius - RADIUS - _ROOM
