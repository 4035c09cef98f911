"""Upright boxes round shapes."""

import math
from typing import Any, NamedTuple, TypeAlias

from gym_robust_nav._native import Record, inline
from gym_robust_nav.geometry.capsules import Capsule

Offset: TypeAlias = Any  # a float32


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


@inline
def body_box(body: Record, dx: Offset, dy: Offset, margin: float) -> Box:
    return grown(Box(body.left + dx, body.bottom + dy, body.right + dx, body.top + dy), margin)


@inline
def capsule_box(capsule: Capsule, margin: float) -> Box:
    end_x, end_y = capsule.x + capsule.ux * capsule.length, capsule.y + capsule.uy * capsule.length
    core = Box(
        min(capsule.x, end_x), min(capsule.y, end_y), max(capsule.x, end_x), max(capsule.y, end_y)
    )
    return grown(core, margin + capsule.radius)


@inline
def holds(box: Box, x: float, y: float) -> bool:
    return (box.left <= x) & (x <= box.right) & (box.bottom <= y) & (y <= box.top)


@inline
def meet(a: Box, b: Box) -> bool:
    return (a.left <= b.right) & (b.left <= a.right) & (a.bottom <= b.top) & (b.bottom <= a.top)


@inline
def grown(box: Box, margin: float) -> Box:
    return Box(box.left - margin, box.bottom - margin, box.right + margin, box.top + margin)


@inline
def both(a: Box, b: Box) -> Box:
    return Box(
        min(a.left, b.left), min(a.bottom, b.bottom), max(a.right, b.right), max(a.top, b.top)
    )


@inline
def half_diagonal(box: Box) -> float:
    width, height = box.right - box.left, box.top - box.bottom
    return math.sqrt(width * width + height * height) / 2
