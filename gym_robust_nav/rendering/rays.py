"""Draws the rays of a robot as it last cast them."""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps.canvas import Canvas, Colour
from gym_robust_nav.sim.simulation import Simulation

BROKEN = (226, 44, 44)
FEW_RAYS = 16  # More are drawn as the area that they sweep.


class RayEnds(NamedTuple):
    starts: Array  # [ray, xy]
    ends: Array
    meets: Array  # bool [ray]: it ends on a solid or on another robot
    angles: Array  # [ray], from the robot's heading


def sensor_rays(simulation: Simulation, index: int) -> RayEnds:
    """A ray that sweeps a disc runs from that disc's rim, for as far as the disc could move."""
    sensors, robot = simulation.state.sensors, simulation.robot(index)
    if sensors is None:
        return RayEnds(np.zeros((0, 2)), np.zeros((0, 2)), np.zeros(0, bool), np.zeros(0))
    rays = sensors.misaligned  # They are the usual ones, unless a fault turns rays.
    rows = rays.rows[index % len(rays.rows)].swapaxes(1, 2).reshape(-1, 4)[: rays.count]
    turn = np.array([(robot.cos, robot.sin), (-robot.sin, robot.cos)])
    directions, lengths = rows[:, 2:] @ turn, sensors.ranges[index, : rays.count]
    starts = (robot.x, robot.y) + rows[:, :2] @ turn + rays.sweep_radius * directions
    ends = starts + lengths.clip(0)[:, None] * directions
    meets = lengths < np.float32(rays.max_range)
    return RayEnds(starts, ends, meets, np.arctan2(rows[:, 3], rows[:, 2]))


def draw_rays(canvas: Canvas, rays: RayEnds, broken: Array, colour: Colour) -> None:
    """`broken` has a bool for each ray."""
    is_few = len(broken) <= FEW_RAYS
    if is_few:
        for start, end, meets, _, is_broken in zip(*rays, broken, strict=True):
            shade = BROKEN if is_broken else colour
            canvas.line([start, end], (*shade, 230 if meets or is_broken else 90), 1.2)
    else:
        _draw_fan(canvas, rays, broken, colour)
    radius = canvas.view.pixel * (2 if len(broken) <= 8 * FEW_RAYS else 1.4)
    for end, is_broken in zip(rays.ends[rays.meets], broken[rays.meets], strict=True):
        canvas.disc(end, radius, BROKEN if is_broken else colour)


def _draw_fan(canvas: Canvas, rays: RayEnds, broken: Array, colour: Colour) -> None:
    """Fill each sector of neighbouring rays that are all sound, or all broken."""
    order = np.argsort(rays.angles, kind="stable")
    gaps = np.diff(rays.angles[order], append=rays.angles[order[0]] + math.tau)
    is_joined = gaps < 2.5 * np.median(gaps)
    for run in np.split(np.arange(len(order)), np.flatnonzero(~is_joined[:-1]) + 1):
        _fill(canvas, rays, order[np.append(run, 0) if is_joined[run[-1]] else run], (*colour, 34))
    flags = broken[order]
    for run in np.split(order, np.flatnonzero((flags[1:] != flags[:-1]) | ~is_joined[:-1]) + 1):
        if broken[run[0]]:
            _fill(canvas, rays, run, (*BROKEN, 60))
            for ray in () if len(run) == len(order) else {run[0], run[-1]}:
                canvas.line([rays.starts[ray], rays.ends[ray]], BROKEN, 1)


def _fill(canvas: Canvas, rays: RayEnds, sector: Array, colour: Colour) -> None:
    canvas.polygon(np.concatenate([rays.ends[sector], rays.starts[sector[::-1]]]), colour)
