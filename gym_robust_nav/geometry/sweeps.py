"""Tests the whole arc of a move, for a disc or a rectangle, so that nothing tunnels.

The method is conservative advancement. No point of the body can go farther than the gap to the
nearest solid without passing it, so the body is moved on by that much, again and again.
"""

import math
from typing import Any

import numpy as np

from gym_robust_nav._native import Array, Record, float32, inline, routine
from gym_robust_nav._native.loops import true_indices
from gym_robust_nav._native.records import record_at
from gym_robust_nav._native.vectors import (
    Float8,
    absolute,
    bits,
    full,
    maximum,
    minimum,
    slots,
    smallest,
    sqrt,
    where,
)
from gym_robust_nav.geometry.capsules import FAR, Capsule, block_at, distances_to, squared_distances
from gym_robust_nav.geometry.queries import Run, fold_nearby
from gym_robust_nav.geometry.robots import Body, Worlds, world_of
from gym_robust_nav.geometry.world import World

TOUCH = 1e-3  # A gap of fewer robot radii than this is a contact.
Frame = tuple[float, float, float, float]  # It holds x, y, and the cosine and sine of a heading.


@inline
def test_sweeps(worlds: Worlds, lists: None, robots: Record, first: int, count: int) -> None:
    touch = TOUCH * worlds.body.radius
    for i in range(count):
        robot = record_at(robots, i)
        robot.next_x, robot.next_y, robot.next_cos, robot.next_sin = _along_arc(robot, 1.0)
        robot.next_clearance = robot.clearance - abs(robot.advance)
        moves = (robot.advance != 0) | (robot.turn != 0)
        robot.unsure, robot.bumped = moves & (robot.next_clearance < touch), False
    for i in true_indices(robots.unsure):
        robot = record_at(robots, i)
        robot.bumped = _meets_solid(worlds.body, world_of(worlds, robot), robot)
        robot.next_clearance = 0.0


@routine
def _meets_solid(body: Body, world: World, robot: Record) -> bool:
    speed, touch = _fastest_point(body, robot), TOUCH * body.radius
    share = min(max(robot.clearance, 0.0) / max(abs(robot.advance), touch), 1.0)
    while True:
        gap = body_gap(body, world, _along_arc(robot, share), speed * (1 - share) + 2 * touch)
        if gap < touch and share > 0:
            return True
        if gap - touch >= speed * (1 - share):
            return False
        share = min(share + max(gap, touch) / max(speed, touch), 1.0)


@routine
def sweeps_meet(worlds: Worlds, robot: Record, other: Record) -> bool:
    """Whether a robot's move meets another robot that moves as it means to, or that stays."""
    body = worlds.body
    speed, touch = _fastest_point(body, robot) + _fastest_point(body, other), TOUCH * body.radius
    if math.hypot(robot.x - other.x, robot.y - other.y) > 2 * (body.radius + touch) + speed:
        return False
    for other_moves in range(2):
        share = 0.0
        while share < 1:
            outline = outline_of(body, _along_arc(other, other_moves * share))
            gap = smallest(_gaps(body, _along_arc(robot, share), outline))
            if gap < touch and share > 0:
                return True
            share += max(gap, touch) / max(speed, touch)
        outline = outline_of(body, _along_arc(other, float(other_moves)))
        if smallest(_gaps(body, _along_arc(robot, 1.0), outline)) < touch:
            return True
    return False


@routine
def body_gap(body: Body, world: World, frame: Frame, enough: float) -> float:
    """The gap between a body and the nearest outline, or `enough` if it is more than that."""
    scene, variants, variant = world
    x, y = frame[:2]
    if not (0 <= x <= scene.width and 0 <= y <= scene.height):
        return -body.radius
    enough = min(enough, scene.reach - body.radius)
    context = body, frame, enough
    found = fold_nearby(_nearer_gaps, full(enough), context, scene, variants, variant, x, y)
    return float(smallest(found))


@inline
def outline_of(body: Body, frame: Frame) -> Capsule:
    """A body as a block of capsules: one for a disc, and four for a rectangle."""
    x, y, cos, sin = frame
    side, is_disc = slots(), body.half_length == 0
    ahead = where((side == 0) | (side == 3), full(body.half_length), -body.half_length)
    left = where(side < 2, full(body.half_width), -body.half_width)
    along = where(side == 0, full(-1), where(side == 2, full(1), 0))
    across = where(side == 1, full(-1), where(side == 3, full(1), 0))
    used = side < (1 if is_disc else 4)
    return Capsule(
        where(used, ahead * cos - left * sin + x, FAR),
        where(used, ahead * sin + left * cos + y, FAR),
        where(used, along * cos - across * sin, 1),
        along * sin + across * cos,
        absolute(along) * (2 * body.half_length) + absolute(across) * (2 * body.half_width),
        full(body.radius if is_disc else 0.0),
    )


@inline
def _fastest_point(body: Body, robot: Record) -> float:
    """No point of the outline goes farther than this in the step. A disc turns within itself."""
    return float(abs(robot.advance) + (abs(robot.turn) * body.radius if body.half_length else 0.0))


@inline
def _along_arc(robot: Record, share: float) -> Frame:
    """The pose after a share of the move. The chord points half way through the turn."""
    half = robot.turn * share / 2
    cos, sin = math.cos(half), math.sin(half)
    chord = robot.advance * share * (sin / half if half else 1.0)
    mid_cos, mid_sin = robot.cos * cos - robot.sin * sin, robot.sin * cos + robot.cos * sin
    x, y = robot.x + chord * mid_cos, robot.y + chord * mid_sin
    return x, y, mid_cos * cos - mid_sin * sin, mid_sin * cos + mid_cos * sin


@inline
def _nearer_gaps(gaps: Float8, context: Any, blocks: Array, run: Run) -> Float8:
    (body, frame, enough), (first, last, dx, dy) = context, run
    for block in range(first, last):
        capsules = block_at(blocks, block, dx, dy)
        limit = capsules.radius + (body.radius + enough)
        if bits(squared_distances(capsules, frame[0], frame[1]) < limit * limit):
            gaps = minimum(gaps, _gaps(body, frame, capsules))
    return gaps


@inline
def _gaps(body: Body, frame: Frame, capsules: Capsule) -> Float8:
    """From a body to each capsule of a block. They are 0 or less where the two overlap."""
    x, y, cos, sin = frame
    if body.half_length == 0:
        return distances_to(capsules, x, y) - body.radius
    px, py = capsules.x - x, capsules.y - y
    ax, ay = px * cos + py * sin, py * cos - px * sin
    ux, uy = capsules.ux * cos + capsules.uy * sin, capsules.uy * cos - capsules.ux * sin
    bx, by = ax + ux * capsules.length, ay + uy * capsules.length
    length, width = float32(body.half_length), float32(body.half_width)
    # Unless the two cross, the nearest pair holds an end of the segment or a corner of the box.
    squared = minimum(
        _squared_to_box(ax, ay, length, width), _squared_to_box(bx, by, length, width)
    )
    local = Capsule(ax, ay, ux, uy, capsules.length, capsules.radius)
    for corner_x, corner_y in (
        (length, width),
        (length, -width),
        (-length, width),
        (-length, -width),
    ):
        squared = minimum(squared, squared_distances(local, corner_x, corner_y))
    crosses = (
        (absolute(ax + bx) - absolute(ax - bx) < 2 * length)
        & (absolute(ay + by) - absolute(ay - by) < 2 * width)
        & (absolute(ax * uy - ay * ux) < absolute(uy) * length + absolute(ux) * width)
    )
    return where(crosses, np.float32(0), sqrt(squared)) - capsules.radius


@inline
def _squared_to_box(x: Float8, y: Float8, half_length: float, half_width: float) -> Float8:
    dx, dy = maximum(absolute(x) - half_length, 0), maximum(absolute(y) - half_width, 0)
    return dx * dx + dy * dy
