"""Refuses a map in which random starts and targets would be shut into a small part of it."""

import dataclasses
import math

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.geometry.queries import on_floor, random_place
from gym_robust_nav.geometry.scene import HOME, Floor, Scene, build_variants
from gym_robust_nav.maps import Map
from gym_robust_nav.maps.floor import find_floor

_DOOR = 0.3  # A gap of so many metres is a door. A narrower one is a crack in a wall.
_LEAST_SHARE = 0.6  # Of the places that doors lead to, the robot must reach so many.
_PLACES = 300


def check_floor(arena: Map, floor: Floor, radius: float, least_distance: float) -> None:
    scene = arena.scene(radius, 2 * radius, floor=floor)
    own, robot = _places(scene), f"the robot, {2 * radius:.3g} m across,"
    if not len(own):
        raise ValueError(f"{robot} fits nowhere in this map")
    near = "({:.3g}, {:.3g})".format(*arena.to_frame(own[0]))
    if 2 * radius > _DOOR and floor.cells.size > 1:
        # The floor of a narrow robot that starts on this one goes on through the doors.
        bare = dataclasses.replace(arena, start=tuple(own[0]))
        places = _places(scene._replace(floor=find_floor(bare, _DOOR / 2)))
        share = np.mean([on_floor(scene, x, y) for x, y in places])
        if share < _LEAST_SHARE:
            raise ValueError(
                f"{robot} is too wide for the doors: from {near}, in metres, it reaches only about "
                f'{share:.0%} of the places where it fits. Use a narrower robot, or floor="all" '
                "for episodes that each stay in one room"
            )
    if (extent := math.hypot(*np.ptp(own, axis=0))) < least_distance:
        raise ValueError(
            f"{robot} can go only about {extent:.2g} m on the floor round {near}, and a target "
            f"must be {least_distance:g} m away: give another start, or another target_distance"
        )


def _places(scene: Scene) -> Array:
    """Points [n, xy] that are spread evenly over the floor, where the robot fits."""
    variants, places = build_variants(scene, 0), []
    for key in np.random.default_rng(0).integers(2**63, size=_PLACES, dtype=np.uint64):
        if math.isnan((place := random_place(scene, variants, HOME, key))[0]):
            break
        places.append(place)
    return np.array(places)
