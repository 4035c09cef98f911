"""Fills in a lidar's dead beams: compiled, in C and in ONNX, all with the same arithmetic.

Each beam keeps the point that it last met, and dead reckoning carries the points along as the robot
moves. A dead beam takes over the nearest point in its direction. If there is none, it meets a wall
between its live neighbours, or nothing if so many are dead that they likely face open ground.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from gym_robust_nav._native import Array, float32, inline, int64, routine, uint64
from trainers.c_source import literal, table

if TYPE_CHECKING:
    from gym_robust_nav.tasks.lidar import LidarNav

MEMORY = 6  # `fill` needs so many numbers for each value of the observation.
_FAR = 1e3  # A beam that met nothing keeps its point at this range.
_CONE = 0.75  # A beam takes over the points within this share of the angle to the next beam.
_WALL_SHARE = 4  # A wall spans at most a quarter of the beams.
_OUT_OF_RANGE = int(np.float32(1).view(np.int32)) << 32  # These are the bits of 1, for `_nearest`.


class Geometry(NamedTuple):
    cos: Array
    sin: Array
    cone: np.float32  # It is the cosine of half of the cone's angle.
    advance: np.float32
    half_turn: np.float32


@dataclass(frozen=True)
class Lidar:
    """The observation begins with its ranges, up to 1, and ends with the robot's two speeds."""

    beams: int
    first_angle: float
    spacing: float
    advance: float  # A step at the speed 1 goes so far, in the unit of the ranges.
    turn: float  # A step at the turning speed 1 turns by so many radians.

    def __post_init__(self) -> None:
        if not all(abs(number) < 1e6 for number in vars(self).values()):
            raise ValueError("a lidar's numbers must be under a million")

    @classmethod
    def of(cls, task: "LidarNav") -> Self:
        robot, (first, *others) = task.model, task.angles.tolist()
        advance, turn = robot.max_speed * task.dt / robot.max_range, robot.max_turn_rate * task.dt
        return cls(task.beams, first, others[0] - first if others else 0.0, advance, turn)

    def geometry(self) -> Geometry:
        angles = self.first_angle + self.spacing * np.arange(self.beams)
        cos, sin = np.array([np.cos(angles), np.sin(angles)], np.float32)
        numbers = math.cos(_CONE * self.spacing), self.advance, self.turn / 2
        return Geometry(cos, sin, *np.array(numbers, np.float32))


@routine
def fill(lidar: Geometry, observation: Array, sound: Array, memory: Array) -> None:
    """Copy the observation to the start of `memory`, and fill in the beams where `sound` is 0."""
    count, beams, one = uint64(len(observation)), uint64(len(lidar.cos)), float32(1)
    for i in range(count):
        memory[i] = one if (i < beams) & (sound[i] <= 0) else observation[i]
    _put_walls(memory, sound, len(lidar.cos))
    xs, ys = memory[count:], memory[count + beams :]
    moved_xs, moved_ys, distances = ys[beams:], ys[beams:][beams:], ys[beams:][beams:][beams:]
    # A fraction stands in for the turn's cosine and sine, because it rounds alike everywhere.
    advance, half = observation[-2] * lidar.advance, observation[-1] * lidar.half_turn
    cos, sin = (one - half * half) / (one + half * half), (half + half) / (one + half * half)
    for i in range(beams):
        x, y = cos * (xs[i] - advance) + sin * ys[i], cos * ys[i] - sin * (xs[i] - advance)
        moved_xs[i], moved_ys[i], distances[i] = x, y, math.sqrt(x * x + y * y)
    for i in range(beams):
        reach = sound[i] if (sound[i] > 0) & (sound[i] < 1) else float32(_FAR)
        xs[i], ys[i] = reach * lidar.cos[i], reach * lidar.sin[i]
    for i in range(beams):
        if sound[i] <= 0:
            j = _nearest(lidar, i, moved_xs, moved_ys, distances)
            if j >= 0:
                xs[i], ys[i], memory[i] = moved_xs[j], moved_ys[j], distances[j]


@inline
def _nearest(lidar: Geometry, beam: int, xs: Array, ys: Array, distances: Array) -> int:
    """The nearest point in range that lies in a beam's direction, or else -1."""
    # The bits of a distance sort as it does, and the least of whole numbers is found in vectors.
    bits, least = distances.view(np.int32), _OUT_OF_RANGE
    cos, sin = lidar.cos[beam], lidar.sin[beam]
    for j in range(uint64(len(lidar.cos))):
        inside = xs[j] * cos + ys[j] * sin > distances[j] * lidar.cone
        least = min(least, int64(bits[j]) << 32 | int64(j) if inside else _OUT_OF_RANGE)
    return least & 0xFFFFFFFF if least < _OUT_OF_RANGE else -1


@inline
def _put_walls(ranges: Array, sound: Array, beams: int) -> None:
    """Along a straight wall, the inverse of the range changes nearly evenly."""
    start = 0
    for stop in range(beams + 1):
        if stop < beams and sound[uint64(stop)] <= 0:
            continue
        for i in range(start, stop if stop - start <= beams // _WALL_SHARE else 0):
            before = ranges[start - 1 if start else stop]
            after = ranges[stop if stop < beams else start - 1]
            share = float32(i - start + 1) / float32(stop - start + 1)
            ranges[i] = before * after / (after + (before - after) * share)
        start = stop + 1


_C = """
/* A beam is dead if it is stuck or reads 0. It takes over the nearest point in its direction that
 * dead reckoning has carried along, or else it meets a wall between its live neighbours. */
static void fill_dead_beams(float *values, const float *sound, float *xs, float *ys) {{
    enum {{ BEAMS = {beams}, WIDEST_WALL = {widest} }};
    for (int start = 0, stop = 0; stop <= BEAMS; stop++) {{
        if (stop < BEAMS && sound[stop] <= 0) {{
            values[stop] = 1;
            continue;
        }}
        for (int i = start; i < stop && stop - start <= WIDEST_WALL; i++) {{
            float before = values[start ? start - 1 : stop];
            float after = values[stop < BEAMS ? stop : start - 1];
            float share = (float)(i - start + 1) / (float)(stop - start + 1);
            values[i] = before * after / (after + (before - after) * share);
        }}
        start = stop + 1;
    }}
    float advance = values[CONTROLLER_OBSERVATIONS - 2] * {advance};
    float half = values[CONTROLLER_OBSERVATIONS - 1] * {half_turn};
    float c = (1 - half * half) / (1 + half * half), s = (half + half) / (1 + half * half);
    float x[BEAMS], y[BEAMS], distance[BEAMS];
    for (int i = 0; i < BEAMS; i++) {{
        x[i] = c * (xs[i] - advance) + s * ys[i], y[i] = c * ys[i] - s * (xs[i] - advance);
        distance[i] = sqrtf(x[i] * x[i] + y[i] * y[i]);
    }}
    for (int i = 0; i < BEAMS; i++) {{
        float nearest = 1, reach = sound[i] > 0 && sound[i] < 1 ? sound[i] : {far};
        xs[i] = reach * COS[i], ys[i] = reach * SIN[i];
        for (int j = 0; j < BEAMS && sound[i] <= 0; j++)
            if (x[j] * COS[i] + y[j] * SIN[i] > distance[j] * {cone} && distance[j] < nearest)
                xs[i] = x[j], ys[i] = y[j], values[i] = nearest = distance[j];
    }}
}}
"""


def c_definitions(lidar: Lidar) -> str:
    cos, sin, *numbers = lidar.geometry()
    literals = dict(zip(Geometry._fields[2:], map(literal, numbers), strict=True))
    sizes = {"beams": lidar.beams, "widest": lidar.beams // _WALL_SHARE, "far": literal(_FAR)}
    return table("float", "COS", cos) + table("float", "SIN", sin) + _C.format(**literals, **sizes)


# Beams are numbered from 1, so the places 0 and `beyond` stand for a missing neighbour.
_ONNX = """
    scan, others, speed, turning = Split <axis = 1> (observation, observation_sizes)
    heard = Gather <axis = 1> (seen, beam_indices)  live = Greater (heard, zero)

    up = Where (live, places, zero)  ups = Unsqueeze (up, second_axis)
    down = Where (live, from_end, zero)  downs = Unsqueeze (down, second_axis)
    starts = MaxPool <kernel_shape = [{window}], pads = [{widest}, 0]> (ups)
    rests = MaxPool <kernel_shape = [{window}], pads = [0, {widest}]> (downs)
    start = Squeeze (starts, second_axis)  rest = Squeeze (rests, second_axis)
    stop = Sub (beyond, rest)  has_start = Greater (start, zero)  has_stop = Less (stop, beyond)
    at_stop = Where (has_stop, stop, start)  at_start = Where (has_start, start, at_stop)
    i0 = Sub (at_start, one)  j0 = Cast <to = 7> (i0)  before = GatherElements <axis = 1> (scan, j0)
    i1 = Sub (at_stop, one)  j1 = Cast <to = 7> (i1)  after = GatherElements <axis = 1> (scan, j1)
    span = Sub (stop, start)  along = Sub (places, start)  share = Div (along, span)
    product = Mul (before, after)  rise = Sub (before, after)  risen = Mul (rise, share)
    divisor = Add (after, risen)  wall = Div (product, divisor)
    narrow = Less (span, too_wide)  walled = Where (narrow, wall, one)

    step = Mul (speed, advance)  t = Mul (turning, half_turn)  tt = Mul (t, t)  t2 = Add (t, t)
    plus = Add (one, tt)  minus = Sub (one, tt)  tc = Div (minus, plus)  ts = Div (t2, plus)
    ahead = Sub (old_xs, step)  xa = Mul (tc, ahead)  xb = Mul (ts, old_ys)  mx = Add (xa, xb)
    ya = Mul (tc, old_ys)  yb = Mul (ts, ahead)  my = Sub (ya, yb)
    xx = Mul (mx, mx)  yy = Mul (my, my)  square = Add (xx, yy)  distance = Sqrt (square)

    px = Unsqueeze (mx, third_axis)  py = Unsqueeze (my, third_axis)
    pr = Unsqueeze (distance, third_axis)  edge = Mul (pr, cone)
    da = Mul (px, cos)  db = Mul (py, sin)  dot = Add (da, db)  inside = Greater (dot, edge)
    offers = Where (inside, pr, one)  nearest = ReduceMin <axes = [1], keepdims = 0> (offers)
    point = ArgMin <axis = 1, keepdims = 0> (offers)
    near = Less (nearest, one)  dead = Not (live)  found = And (near, dead)
    returned = Less (heard, one)  met = And (returned, live)  reach = Where (met, heard, far)
    own_x = Mul (reach, cos)  taken_x = GatherElements <axis = 1> (mx, point)
    own_y = Mul (reach, sin)  taken_y = GatherElements <axis = 1> (my, point)
    xs = Where (found, taken_x, own_x)  ys = Where (found, taken_y, own_y)
    guess = Where (found, nearest, walled)  full_scan = Where (live, scan, guess)
    filled = Concat <axis = 1> (full_scan, others, speed, turning)
"""


def onnx_nodes(lidar: Lidar, values: int) -> tuple[str, dict[str, Any]]:
    """Text that gives `filled`, `xs` and `ys`, and its constants. Dead beams are 0 in `seen`."""
    beams, widest, places = lidar.beams, lidar.beams // _WALL_SHARE, np.arange(lidar.beams) + 1.0
    constants = lidar.geometry()._asdict() | {"far": _FAR, "second_axis": [1], "third_axis": [2]}
    constants |= {"observation_sizes": [beams, values - beams - 2, 1, 1], "too_wide": widest + 2.0}
    constants |= {"places": places, "from_end": places[::-1], "beyond": beams + 1.0}
    text = _ONNX.format(window=widest + 1, widest=widest)
    return text, constants | {"beam_indices": range(beams)}
