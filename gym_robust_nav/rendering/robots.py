"""Draws a robot: its trail, its rays, and what is broken on it."""

import math
from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.faults.base import KINDS, NEVER, Signal
from gym_robust_nav.maps.canvas import Canvas, Colour
from gym_robust_nav.maps.picture import ROBOT, WALL, WHITE, draw_body
from gym_robust_nav.rendering.rays import BROKEN, FEW_RAYS, draw_rays, sensor_rays
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.sim.state import TRAIL_EVERY
from gym_robust_nav.task import Task

# There is no red or orange, which mean "broken" and "moved".
COLOURS = (ROBOT, (142, 78, 198), (0, 150, 150), (204, 72, 160), (112, 140, 20), (140, 98, 66))


def trail(simulation: Simulation, index: int) -> Array:
    """The points [n, xy] that a robot has passed, oldest first, and where it is now."""
    robot, ring = simulation.robot(index), simulation.state.trails[index]
    recorded = robot.steps // TRAIL_EVERY + 1
    order = np.arange(max(recorded - len(ring), 0), recorded) % max(len(ring), 1)
    return np.concatenate([ring[order], [(robot.x, robot.y)]])


def active_faults(simulation: Simulation, index: int) -> list[dict[str, Any]]:
    steps, drawn = simulation.robot(index).steps, simulation.injector.drawn(index)
    return [fault for fault in drawn if fault["start"] <= steps < (fault["stop"] or NEVER)]


def describe_fault(task: Task, fault: dict[str, Any]) -> str:
    kind, sensors = fault["kind"].replace("_", " "), _sensors(task, fault)
    if "wheel" in fault and "fraction" in fault:
        return f"{fault['wheel']} wheel at {fault['fraction']:.0%}"
    if len(sensors) > 2:
        return f"{len(sensors)} sensors {kind}"
    return f"{' and '.join(map(task.sensor_name, sensors))} {kind}".strip()


def draw_robot(canvas: Canvas, simulation: Simulation, index: int, colour: Colour) -> None:
    task, robot, pixel = simulation.task, simulation.robot(index), canvas.view.pixel
    place, ahead = np.array([robot.x, robot.y]), np.array([robot.cos, robot.sin])
    body, rays = task.body(), sensor_rays(simulation, index)
    faults = active_faults(simulation, index)
    sensors = {sensor for fault in faults for sensor in _sensors(task, fault)}
    broken = np.isin(np.arange(len(rays.meets)) + task.first_ray, [*sensors])

    draw_rays(canvas, rays, broken, colour)
    draw_body(canvas, place, math.atan2(robot.sin, robot.cos), body, colour)
    if robot.bumped:
        canvas.circle(place, body.radius + 1.5 * pixel, WALL, 1.5)
    if task.has_wheels:
        weak = [each.get("wheel") for each in faults if KINDS[each["kind"]].signal == Signal.WHEELS]
        size = body.half_width or body.radius
        for wheel, side in ("left", 0.72), ("right", -0.72):
            hub = place + side * size * np.array([-robot.sin, robot.cos])
            ends = hub + np.outer([-0.36, 0.36], size * ahead)
            is_weak = wheel in weak or None in weak
            canvas.line(ends, BROKEN if is_weak else WALL, (0.3 if is_weak else 0.2) * size / pixel)
    for end in rays.ends[broken] if len(broken) <= FEW_RAYS else ():
        _draw_cross(canvas, end)
    if len(sensors) > broken.sum():  # A sense without a ray is marked behind the body.
        _draw_cross(canvas, place - (body.radius + 5 * pixel) * ahead)


def _sensors(task: Task, fault: dict[str, Any]) -> list[int]:
    if fault.get("sensor") != "all":
        return list(np.ravel(fault.get("sensor", [])).tolist())
    if KINDS[fault["kind"]].signal == Signal.RAYS and (rays := task.rays()):
        return [*range(task.first_ray, task.first_ray + np.size(rays.angles))]
    return [*task.sensors()]


def _draw_cross(canvas: Canvas, place: Array) -> None:
    pixel = canvas.view.pixel
    canvas.disc(place, 5 * pixel, BROKEN)
    for arm in (2.2 * pixel, 2.2 * pixel), (2.2 * pixel, -2.2 * pixel):
        canvas.line([place - arm, place + arm], WHITE, 1.3)
