"""What a task's `begin`, `generate` and `animate` can ask of one episode's world, and do to it."""

import math
from typing import Any, NamedTuple

from gym_robust_nav import rng
from gym_robust_nav._native import Record, inline, routine
from gym_robust_nav._native.vectors import WIDTH
from gym_robust_nav.geometry.capsules import EMPTY, END_Y, FIELDS, ID, X, Y
from gym_robust_nav.geometry.queries import gap_at, is_buried, random_place
from gym_robust_nav.geometry.scene import Scene, Variants

MOVES = ID  # An added capsule has no wall's number, so that field is 1 if it moves.


class World(NamedTuple):
    scene: Scene
    variants: Variants
    variant: int


@inline
def gap(world: World, x: float, y: float) -> float:
    """The gap between the circle round a robot at (x, y) and the nearest outline.

    It is negative where they overlap, and exact up to the task's `gap_reach`.
    """
    return gap_at(world.scene, world.variants, world.variant, x, y)


@inline
def is_inside_solid(world: World, x: float, y: float) -> bool:
    """It reads every wall, so ask it last."""
    return is_buried(world.scene, world.variants, world.variant, x, y)


@inline
def free_place(world: World, key: rng.Key) -> tuple[float, float]:
    """A random point of the floor where the robot fits at any heading, or NaNs if none is found."""
    return random_place(world.scene, world.variants, world.variant, key)


@inline
def set_heading(robot: Record, heading: float) -> None:
    robot.cos, robot.sin = math.cos(heading), math.sin(heading)


@inline
def add_disc(world: World, x: float, y: float, radius: float) -> int:
    """Returns its number, for `move_disc`."""
    return _add(
        world.variants.shapes,
        world.variant,
        (float(x), float(y), 1.0, 0.0, 0.0, float(radius), float(y), 0.0),
    )


@inline
def move_disc(world: World, number: int, x: float, y: float) -> None:
    """From now on the disc counts as an obstacle, and not as a wall."""
    block = world.variants.shapes.blocks[world.variant, number // WIDTH]  # type: ignore[union-attr]
    block[X, number % WIDTH], block[Y, number % WIDTH], block[END_Y, number % WIDTH] = x, y, y
    block[MOVES, number % WIDTH] = 1


@routine
def add_box(world: World, x: float, y: float, length: float, width: float, angle: float) -> None:
    """A rectangle about (x, y), whose length lies along `angle`. It counts as four shapes."""
    ux, uy = math.cos(angle), math.sin(angle)
    x, y = x - (length * ux - width * uy) / 2, y - (length * uy + width * ux) / 2
    first_y, length, width = y, float(length), float(width)
    for side in range(4):
        end_x, end_y = x + length * ux, first_y if side == 3 else y + length * uy
        _add(world.variants.shapes, world.variant, (x, y, ux, uy, length, 0.0, end_y, 0.0))
        x, y, ux, uy, length, width = end_x, end_y, -uy, ux, width, length


@inline
def _add(shapes: Any, variant: int, capsule: Any) -> int:
    number = shapes.counts[variant]
    if number >= shapes.blocks.shape[1] * WIDTH:
        raise IndexError("the task adds more shapes than its room_for_shapes allows")
    block, slot = shapes.blocks[variant, number // WIDTH], number % WIDTH
    for field in range(FIELDS):
        for spare in range(0 if slot else WIDTH):
            block[field, spare] = EMPTY[field]
        block[field, slot] = capsule[field]
    shapes.counts[variant] += 1
    return int(number)
