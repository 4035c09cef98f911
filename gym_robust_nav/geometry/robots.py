"""What the geometry knows of a robot: its body, its pose, and the world that it is in."""

import math
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Record, inline, int64
from gym_robust_nav._native.memory import on_stack
from gym_robust_nav._native.packed import Packed, unpack
from gym_robust_nav._native.records import BATCH
from gym_robust_nav._native.vectors import WIDTH
from gym_robust_nav.geometry.capsules import FAR
from gym_robust_nav.geometry.world import World

Pose = tuple[float, float, float]  # It holds x, y and the heading in radians.

ROBOT_GEOMETRY = {
    "x": "f8",
    "y": "f8",
    "cos": "f8",  # These two give the heading.
    "sin": "f8",
    "advance": "f8",  # How far it tries to go in this step: ahead, or back if negative.
    "turn": "f8",  # How far it turns to the left on the way, in radians.
    "next_x": "f8",  # These four give the pose that it would then have.
    "next_y": "f8",
    "next_cos": "f8",
    "next_sin": "f8",
    "clearance": "f4",  # No solid is nearer than this to the circle round its body.
    "next_clearance": "f4",
    "map": "u4",
    "variant": "u4",
    "list_x": "f4",  # These two give the centre of its neighbour list.
    "list_y": "f4",
    "list_blocks": "u4",  # It is 0 without a list, or where the place is too crowded for one.
    "active": "?",  # It takes part in this step.
    "bumped": "?",  # This step's move was blocked.
    "terminated": "?",  # It has left the world.
    "strayed": "?",  # Its next pose is too far from the centre of its neighbour list.
    "unsure": "?",  # Its clearance does not prove that the move is free.
}

new_rows = on_stack((BATCH, WIDTH), np.float32)
new_flags = on_stack((BATCH,), np.bool_)


class Body(NamedTuple):
    """A robot's outline, about its centre. Make one with `disc` or `rectangle`."""

    half_length: float  # These two are 0 for a disc.
    half_width: float
    radius: float  # It is that of the smallest circle round the body.

    @classmethod
    def disc(cls, radius: float) -> "Body":
        return cls(0.0, 0.0, float(radius))

    @classmethod
    def rectangle(cls, length: float, width: float) -> "Body":
        return cls(length / 2, width / 2, math.hypot(length, width) / 2)


class Worlds(NamedTuple):
    """All the worlds of a simulation."""

    maps: Packed  # Each map has a `Scene` and its `Variants`.
    several_maps: bool | None  # With None, LLVM can load the one map before a loop over robots.
    body: Body
    rounding: float  # The most that float32 adds to a distance, in any of the maps.


@inline
def world_of(worlds: Worlds, robot: Record) -> World:
    scene, variants = unpack(worlds.maps, _map_index(worlds.several_maps, robot))
    return World(scene, variants, int64(robot.variant))


@inline
def forget_surroundings(robot: Record) -> None:
    """Drop what a robot remembers of a world that has changed."""
    robot.list_x, robot.list_blocks, robot.clearance = FAR, 0, 0.0


@inline
def _map_index(several_maps: bool | None, robot: Record) -> Any:
    return 0 if several_maps is None else robot.map
