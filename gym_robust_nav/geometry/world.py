"""What a task's `start`, `generate` and `animate` can ask of one episode's world, and do to it."""

import math
from typing import NamedTuple

from gym_robust_nav import rng
from gym_robust_nav._native import Record, inline
from gym_robust_nav.geometry.queries import gap_at, is_buried, random_place
from gym_robust_nav.geometry.scene import Scene, Variants


class World(NamedTuple):
    scene: Scene
    variants: Variants
    variant: int


@inline
def gap(world: World, x: float, y: float) -> float:
    """The gap between the circle round a robot at (x, y) and the nearest outline.

    It is negative where they overlap, and exact as far as the robot's rays reach.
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
