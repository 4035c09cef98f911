"""A scripted driver: it follows the most promising gap, within a dynamic window that can stop."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from gym_robust_nav import LIDAR
from gym_robust_nav._native import Array
from gym_robust_nav._native.functions import named_values
from gym_robust_nav.sim.controller import Agent, Controller, ControllerPolicy
from gym_robust_nav.task import TASKS, Params
from gym_robust_nav.tasks.lidar.step import (
    BEARING_COS,
    BEARING_SIN,
    DISTANCE,
    FARTHEST,
    OTHER_VALUES,
    SPEED,
    TURN_RATE,
)

if TYPE_CHECKING:
    from gym_robust_nav.tasks.lidar.config import LidarNav

# These numbers were chosen in generated worlds.
_MARGIN, _PASSING_MARGIN = 0.025, 0.07  # It keeps so many metres from what it sees.
_HORIZON = 2.5  # A gap is followed this far.
# A radian of turning, or of changing its mind, costs as much as so many metres.
_TURN_COST, _CHANGE_COST = 0.1, 0.8
_GAIN = 2.5
_DIRECTIONS = 72
_SPEEDS, _TURN_RATES, _LOOKS = 5, 7, 5


class ScriptedDriver(ControllerPolicy):
    """It sees only the observation and remembers no map, so a dead end can trap it."""

    name = "lidar-scripted"
    env_id = LIDAR

    def __init__(self, **env_settings: Any) -> None:
        self.env_settings = env_settings
        task: Any = TASKS[LIDAR].from_dict(env_settings)
        self.adapt(task)

    def adapt(self, task: "LidarNav") -> None:
        """Take the sizes and limits of the robot that it is about to drive."""
        model, body = task.model, task.body()
        numbers = {
            "beam_cos": np.cos(task.angles),
            "beam_sin": np.sin(task.angles),
            "half_length": body.half_length,
            "half_width": body.half_width,
            "rounding": 0.0 if body.half_length else body.radius,
            "radius": body.radius,
            "dt": task.dt,
        }
        limits = "fov", "max_range", "lidar_offset", "max_speed", "max_turn_rate"
        numbers |= {
            name: getattr(model, name) for name in (*limits, "acceleration", "turn_acceleration")
        }
        controller = Controller(
            _act,
            np.zeros((1, 0)),
            named_values(numbers),
            memory_size=2 * task.beams,
            state_fields={"course": "f8"},
        )
        self.seconds_a_step = 6e-7 * task.beams  # It tests many courses against each beam's point.
        super().__init__(controller, task.beams + OTHER_VALUES, (0, 0), False)


def _act(agent: Agent, observation: Array, reward: float, action: Array) -> None:
    params, beams, seen = agent.params, len(agent.params.beam_cos), 0
    xs, ys, others = agent.memory[:beams], agent.memory[beams:], observation[beams:]
    for beam in range(beams):
        distance = observation[beam] * params.max_range
        if observation[beam] < 1 and distance < _HORIZON + 2 * params.radius:
            xs[seen] = params.lidar_offset + distance * params.beam_cos[beam]
            ys[seen], seen = distance * params.beam_sin[beam], seen + 1
    speed, turn_rate = others[SPEED] * params.max_speed, others[TURN_RATE] * params.max_turn_rate
    course = _choose_course(
        params, xs[:seen], ys[:seen], others, agent.state.course - turn_rate * params.dt
    )
    agent.state.course = course
    ahead = _free_length(params, xs[:seen], ys[:seen], 0.0, _MARGIN)
    wanted_speed = (
        min(params.max_speed, 0.6 * math.sqrt(params.acceleration * ahead))
        * max(1 - abs(course), 0.0) ** 2
    )
    wanted_turn = math.copysign(
        min(_GAIN * abs(course), math.sqrt(params.turn_acceleration * abs(course))), course
    )
    action[0], action[1] = _safest_near(
        params, xs[:seen], ys[:seen], speed, turn_rate, wanted_speed, wanted_turn
    )


def _choose_course(params: Params, xs: Array, ys: Array, others: Array, last: float) -> float:
    """The direction whose free stretch ends nearest to the target."""
    distance = others[DISTANCE] * FARTHEST
    bearing = math.atan2(others[BEARING_SIN], others[BEARING_COS])
    best, least = 0.0, math.inf
    for i in range(_DIRECTIONS):
        course = _wrapped(bearing + math.tau * i / _DIRECTIONS)
        length = min(_free_length(params, xs, ys, course, _PASSING_MARGIN), distance)
        if abs(course) > params.fov / 2 and i:  # It cannot see whether that way is free.
            continue
        cost = math.sqrt(
            max(length**2 + distance**2 - 2 * length * distance * math.cos(course - bearing), 0.0)
        )
        cost += _TURN_COST * abs(course) + _CHANGE_COST * abs(_wrapped(course - last)) * min(
            distance, 1.0
        )
        cost += _HORIZON * (length < min(distance, 2 * params.radius + 0.2))
        if cost < least:
            best, least = course, cost
    return best


def _free_length(params: Params, xs: Array, ys: Array, course: float, margin: float) -> float:
    cos, sin = math.cos(course), math.sin(course)
    free, half = _HORIZON, params.half_width + params.rounding + margin
    for i in range(len(xs)):
        along, aside = xs[i] * cos + ys[i] * sin, ys[i] * cos - xs[i] * sin
        if along > 0 and abs(aside) < half:
            free = min(free, along - math.sqrt(half * half - aside * aside))
    return max(free, 0.0)


def _safest_near(
    params: Params,
    xs: Array,
    ys: Array,
    speed: float,
    turn_rate: float,
    wanted_speed: float,
    wanted_turn: float,
) -> tuple[float, float]:
    """The reachable command nearest to the wanted one, among those that can still stop in time."""
    best, least = (0.0, 0.0), math.inf
    speed_change = params.acceleration * params.dt
    turn_change = params.turn_acceleration * params.dt
    reversing, fastest = -0.1 * params.max_speed, params.max_turn_rate
    for i in range(_SPEEDS + 2):
        v = _candidate(i, _SPEEDS, wanted_speed, speed, speed_change, reversing, params.max_speed)
        for j in range(_TURN_RATES + 2):
            w = _candidate(j, _TURN_RATES, wanted_turn, turn_rate, turn_change, -fastest, fastest)
            cost = (
                abs(v - wanted_speed) / params.max_speed
                + abs(w - wanted_turn) / params.max_turn_rate
            )
            if cost < least:
                cost += 1_000 * max(_MARGIN - _least_gap(params, xs, ys, v, w), 0.0)
                if cost < least:
                    best, least = (v / params.max_speed, w / params.max_turn_rate), cost
    return best


def _candidate(
    index: int, count: int, wanted: float, now: float, change: float, low: float, high: float
) -> float:
    """The wanted value, 0, and then `count` across the window, each brought within reach."""
    value = (
        (wanted, 0.0)[index] if index < 2 else now + change * (2 * (index - 2) / (count - 1) - 1)
    )
    return min(max(value, now - change, low), now + change, high)


def _least_gap(params: Params, xs: Array, ys: Array, speed: float, turn_rate: float) -> float:
    """Along an arc that is long enough for one step and for braking."""
    braking = max(abs(speed) / params.acceleration, abs(turn_rate) / params.turn_acceleration)
    time, x, y, heading, least = (params.dt + braking / 2) / _LOOKS, 0.0, 0.0, 0.0, math.inf
    for _ in range(_LOOKS):
        x += speed * time * math.cos(heading + turn_rate * time / 2)
        y += speed * time * math.sin(heading + turn_rate * time / 2)
        heading += turn_rate * time
        cos, sin = math.cos(heading), math.sin(heading)
        for i in range(len(xs)):
            along = max(abs((xs[i] - x) * cos + (ys[i] - y) * sin) - params.half_length, 0.0)
            aside = max(abs((ys[i] - y) * cos - (xs[i] - x) * sin) - params.half_width, 0.0)
            least = min(least, along * along + aside * aside)
    return float(math.sqrt(least) - params.rounding)


def _wrapped(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi
