"""Draws a robot: its trail, its rays, and what is broken on it."""

import math

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.faults import KINDS
from gym_robust_nav.maps.canvas import Canvas, Colour
from gym_robust_nav.maps.picture import ROBOT, WALL, WHITE, draw_body
from gym_robust_nav.sim import faults, khepera, navigation
from gym_robust_nav.sim.simd.squads import Member
from gym_robust_nav.sim.state import TRAIL_EVERY, State

# No red or orange, which mean "broken" and "moved".
COLOURS = (ROBOT, (142, 78, 198), (0, 150, 150), (204, 72, 160), (112, 140, 20), (140, 98, 66))
BROKEN = (226, 44, 44)

_KIND_NAMES = {fault.code: kind for kind, fault in KINDS.items()}
_SENSES = ("bumped", "nearer", "distance", "bearing cos", "bearing sin")


def trail(state: State, index: int) -> Array:
    """The points [n, xy] that a robot has passed, oldest first, and where it is now."""
    robot, ring = Member(state.robots, index), state.trails[index]
    recorded = robot["steps"] // TRAIL_EVERY + 1
    order = np.arange(max(recorded - len(ring), 0), recorded) % max(len(ring), 1)
    return np.concatenate([ring[order], [(robot["x"], robot["y"])]])


def active_faults(state: State, index: int) -> list[Member]:
    steps = Member(state.robots, index)["steps"]
    rows = [Member(squads, index) for squads in state.faults.drawn]
    return [row for row in rows if row["start"] <= steps < row["stop"]]


def describe_fault(state: State, row: Member) -> str:
    sensor = int(row["sensor"])
    if row["kind"] == faults.WEAK_WHEEL:
        return f"{'left' if sensor == faults.LEFT else 'right'} wheel at {row['value']:.0%}"
    has_name = isinstance(state.rules, navigation.Rules) and sensor < navigation.FIRST_RAY
    return f"{_SENSES[sensor] if has_name else f'sensor {sensor}'} {_KIND_NAMES[int(row['kind'])]}"


def draw_robot(canvas: Canvas, state: State, index: int, rays: list[Array], colour: Colour) -> None:
    """`rays` is the robot's part of what `sensor_rays` returns."""
    robot, radius, pixel = Member(state.robots, index), state.scene.radius, canvas.view.pixel
    place, forward = np.array([robot["x"], robot["y"]]), np.array([robot["cos"], robot["sin"]])
    rows = active_faults(state, index)
    has_wheels = isinstance(state.rules, khepera.Rules)
    weak = [row["sensor"] for row in rows if row["kind"] == faults.WEAK_WHEEL]
    first_ray = 0 if has_wheels else navigation.FIRST_RAY
    broken = [row["sensor"] - first_ray for row in rows if row["kind"] != faults.WEAK_WHEEL]

    for ray, (start, end, meets) in enumerate(zip(*rays, strict=True)):
        shade = BROKEN if ray in broken else colour
        canvas.line([start, end], (*shade, 230 if meets or ray in broken else 90), 1.2)
        if meets:
            canvas.disc(end, 2 * pixel, shade)
    draw_body(canvas, place, math.atan2(robot["sin"], robot["cos"]), radius, colour)
    if robot["bumped"]:
        canvas.circle(place, radius + 1.5 * pixel, WALL, 1.5)
    if has_wheels:
        for wheel, side in (faults.LEFT, 0.72), (faults.RIGHT, -0.72):
            hub = place + side * radius * np.array([-forward[1], forward[0]])
            ends = hub + np.outer([-0.36, 0.36], radius * forward)
            is_weak = wheel in weak
            canvas.line(
                ends, BROKEN if is_weak else WALL, (0.3 if is_weak else 0.2) * radius / pixel
            )
    for ray in broken:
        # A sense without a ray, such as the bumper, is marked beside the body.
        _draw_cross(canvas, rays[1][ray] if ray >= 0 else place - (radius + 5 * pixel) * forward)


def _draw_cross(canvas: Canvas, place: Array) -> None:
    pixel = canvas.view.pixel
    canvas.disc(place, 5 * pixel, BROKEN)
    for arm in (2.2 * pixel, 2.2 * pixel), (2.2 * pixel, -2.2 * pixel):
        canvas.line([place - arm, place + arm], WHITE, 1.3)
