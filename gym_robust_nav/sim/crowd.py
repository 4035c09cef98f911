"""How robots that share a world see and block each other.

All move at once. A move fails if it would overlap another robot where that one stands or where
it is heading, so robots never overlap and the order of their indices does not matter.
"""

from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, int64
from gym_robust_nav.sim.capsules import FAR, Capsule, Rays, cast
from gym_robust_nav.sim.scene import Scene
from gym_robust_nav.sim.simd.arrays import load
from gym_robust_nav.sim.simd.loops import set_bits
from gym_robust_nav.sim.simd.squads import member_at
from gym_robust_nav.sim.simd.vectors import WIDTH, Float8, bits, full, minimum
from gym_robust_nav.sim.state import State

X, Y, NEXT_X, NEXT_Y = range(4)


class Crowd(NamedTuple):
    """The robots of a world, as one of them sees it."""

    places: Array  # float32 [group, field, slot]: robot i is in slot i % 8 of group i // 8
    own: int


def empty_places(robots: int) -> Array:
    return np.full((-(-robots // WIDTH), 4, WIDTH), FAR, np.float32)


@inline
def crowd_of(places: Array | None, own: int) -> Crowd | None:
    if places is None:
        return None
    return Crowd(places, int64(own))


@inline
def announce(crowd: Crowd, robot: Record, moving: bool) -> None:
    """Tell the others where a robot stands, and where it is heading. One that arrived has left."""
    group, slot = crowd.own // WIDTH, crowd.own % WIDTH
    next_x, next_y = (robot.aim_x, robot.aim_y) if moving else (robot.x, robot.y)
    for field, value in (X, robot.x), (Y, robot.y), (NEXT_X, next_x), (NEXT_Y, next_y):
        crowd.places[group, field, slot] = FAR if robot.arrived else value


@inline
def announce_all(state: State, places: Array | None, moving: bool) -> None:
    if places is not None:
        for i in range(state.robots_a_lane):
            announce(Crowd(places, i), member_at(state.robots, i), moving)


@inline
def block_each_other(state: State, places: Array | None) -> None:
    """Close the gap of each robot whose aim meets another."""
    if places is not None:
        announce_all(state, places, True)
        for i in range(state.robots_a_lane):
            robot = member_at(state.robots, i)
            if meets_others(state.scene, Crowd(places, i), robot.aim_x, robot.aim_y):
                robot.gap = -1.0


@inline
def meets_others(scene: Scene, crowd: Crowd, x: float, y: float) -> bool:
    limit = 2 * scene.radius + scene.rounding
    for group in range(len(crowd.places)):
        if _within(crowd, group, X, x, y, limit) | _within(crowd, group, NEXT_X, x, y, limit):
            return True
    return False


@inline
def cast_at_others(scene: Scene, crowd: Crowd | None, robot: Record, rays: Rays) -> Float8:
    """The lengths of a robot's rays, as if there were only robots to meet."""
    lengths = full(FAR)
    if crowd is not None:
        x, y = np.float32(robot.x), np.float32(robot.y)
        zero, one, radius = np.float32(0), np.float32(1), np.float32(scene.radius)
        for group in range(len(crowd.places)):
            near = _within(crowd, group, X, robot.x, robot.y, rays.reach + scene.radius)
            for slot in set_bits(near):
                other_x, other_y = crowd.places[group, X, slot], crowd.places[group, Y, slot]
                other = Capsule(other_x, other_y, one, zero, zero, radius)
                lengths = minimum(lengths, cast(other, x, y, rays))
    return lengths


@inline
def _within(crowd: Crowd, group: int, field: int, x: float, y: float, limit: float) -> int:
    """The slots of a group's other robots that are nearer than `limit` to a point."""
    dx, dy = load(crowd.places, group, field) - x, load(crowd.places, group, field + 1) - y
    itself = int(group == crowd.own // WIDTH) << (crowd.own % WIDTH)
    return int(bits(dx * dx + dy * dy < limit * limit) & ~itself)
