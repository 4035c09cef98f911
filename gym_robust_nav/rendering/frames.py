"""Puts frames together: the whole map, a close-up where the robot is tiny, and a caption."""

import numpy as np
from PIL import Image, ImageOps

from gym_robust_nav._native import Array
from gym_robust_nav.maps import Map, picture
from gym_robust_nav.maps.canvas import Colour, View
from gym_robust_nav.rendering.camera import Camera
from gym_robust_nav.rendering.robots import active_faults, describe_fault
from gym_robust_nav.sim.simd.squads import Member
from gym_robust_nav.sim.state import State

_ALARM = (255, 138, 128)
# In pixels.
_MAGNIFIED = 8.0  # a robot's radius
_CLOSE_UP = 176


class Painter:
    """Draws the lanes of simulations of one map."""

    def __init__(self, arena: Map) -> None:
        self.arena = arena
        self._overview = Camera(arena, picture.view_of(arena))
        self._nearby: Camera | None = None

    def frame(self, state: State, lane: int, original: Array) -> Array:
        """RGB pixels [y, x, 3]. `original` has the obstacles' offsets before any was disturbed."""
        count = state.robots_a_lane
        indices = range(lane * count, (lane + 1) * count)
        offsets = state.worlds.offsets[state.lanes["world"][lane]]
        view = self._overview.view
        image = self._overview.shoot(state, indices, offsets, original)
        if state.scene.radius < picture.TINY * view.pixel and view.height > _CLOSE_UP + 16:
            place = np.array([Member(state.robots, indices.start)[axis] for axis in "xy"])
            inset = self._close_up(state, indices, offsets, original, place)
            in_the_way = (view.to_pixels(place) < _CLOSE_UP + 32).all()
            image.paste(inset, (view.width - inset.width - 8 if in_the_way else 8, 8))
        return np.array(picture.with_caption(image, *_caption(state, indices)))

    def _close_up(
        self, state: State, indices: range, offsets: Array, original: Array, place: Array
    ) -> Image.Image:
        """Cut from a view twice its size, which serves for as long as the robot stays in a tile."""
        pixel = state.scene.radius / _MAGNIFIED
        tile = _CLOSE_UP * pixel
        x, y = (np.round(place / tile) * tile).tolist()
        view = View(x - tile, y + tile, pixel, 2 * _CLOSE_UP, 2 * _CLOSE_UP)
        if self._nearby is None or self._nearby.view != view:
            self._nearby = Camera(self.arena, view)
        left, top = (view.to_pixels(place) - _CLOSE_UP / 2).round().tolist()
        image = self._nearby.shoot(state, indices, offsets, original)
        inset = image.crop((left, top, left + _CLOSE_UP, top + _CLOSE_UP))
        return ImageOps.expand(inset, 2, picture.ROBOT)


def _caption(state: State, indices: range) -> list[tuple[str, Colour]]:
    robots = [Member(state.robots, index) for index in indices]
    steps = max(robot["steps"] for robot in robots)
    phrases: list[tuple[str, Colour]] = [(f"step {steps:,}", picture.TEXT)]
    if arrived := sum(robot["arrived"] for robot in robots):
        text = "arrived" if len(robots) == 1 else f"{arrived} of {len(robots)} arrived"
        phrases.append((text, picture.TEXT))
    broken = [
        (f"robot {i}: " if len(robots) > 1 else "") + describe_fault(state, row)
        for i, index in enumerate(indices)
        for row in active_faults(state, index)
    ]
    if broken:
        more = f", and {len(broken) - 2} more" if len(broken) > 2 else ""
        phrases.append((", ".join(broken[:2]) + more, _ALARM))
    return phrases
