"""Puts frames together: the whole map, a close-up of a robot that is hard to see, and a caption."""

import functools
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from gym_robust_nav._native import Array
from gym_robust_nav.maps import Map, picture
from gym_robust_nav.maps.canvas import Colour, View
from gym_robust_nav.rendering.camera import Camera
from gym_robust_nav.rendering.robots import active_faults, describe_fault
from gym_robust_nav.sim.simulation import Simulation

_ALARM = (255, 138, 128)
_MAGNIFIED = 8.0  # A robot in a close-up has a radius of so many pixels.
_CLOSE_UP = 176  # It is in pixels.
_CAMERAS_KEPT = 4


class Painter:
    """Draws the envs of a simulation of some maps, all in frames of one size."""

    def __init__(self, maps: Sequence[Map]) -> None:
        views = [*map(picture.view_of, maps)]
        width, height = max(view.width for view in views), max(view.height for view in views)
        self._views = [view.resized(width, height) for view in views]
        self._camera = functools.lru_cache(_CAMERAS_KEPT)(lambda i, view: Camera(maps[i], view))

    def frame(self, simulation: Simulation, env: int) -> Array:
        """RGB pixels [y, x, 3]."""
        which = int(simulation.envs["map"][env])
        first = simulation.robot(simulation.robots_of(env)[0])
        view, place = self._views[which], np.array([first.x, first.y])
        image = self._camera(which, view).shoot(simulation, env)
        pixels, is_tiny = view.to_pixels(place), simulation.task.radius < picture.TINY * view.pixel
        has_left = (pixels < 0).any() or (pixels > (view.width, view.height)).any()
        if (is_tiny or has_left) and view.height > _CLOSE_UP + 16:
            inset = self._close_up(simulation, env, which, place)
            in_the_way = (pixels < _CLOSE_UP + 32).all()
            image.paste(inset, (view.width - inset.width - 8 if in_the_way else 8, 8))
        return np.array(picture.with_caption(image, *_caption(simulation, env)))

    def _close_up(self, simulation: Simulation, env: int, which: int, place: Array) -> Image.Image:
        """Cut from a view twice its size, which serves for as long as the robot stays in a tile."""
        pixel = simulation.task.radius / _MAGNIFIED
        tile = _CLOSE_UP * pixel
        x, y = (np.round(place / tile) * tile).tolist()
        view = View(x - tile, y + tile, pixel, 2 * _CLOSE_UP, 2 * _CLOSE_UP)
        left, top = (view.to_pixels(place) - _CLOSE_UP / 2).round().tolist()
        image = self._camera(which, view).shoot(simulation, env)
        inset = image.crop((left, top, left + _CLOSE_UP, top + _CLOSE_UP))
        return ImageOps.expand(inset, 2, picture.ROBOT)


def _caption(simulation: Simulation, env: int) -> list[tuple[str, Colour]]:
    task, indices = simulation.task, simulation.robots_of(env)
    robots = [*map(simulation.robot, indices)]
    steps = max(robot.steps for robot in robots)
    phrases: list[tuple[str, Colour]] = [(f"step {steps:,}", picture.TEXT)]
    if successes := sum(robot.success for robot in robots):
        count = f"{successes} of {len(robots)} " if len(robots) > 1 else ""
        phrases.append((count + ("arrived" if task.has_target else "succeeded"), picture.TEXT))
    if crashes := sum(
        robot.bumps > 0 and robot.terminated and not robot.success for robot in robots
    ):
        phrases.append((f"{crashes} " * (len(robots) > 1) + "collided", _ALARM))
    broken = [
        (f"robot {i}: " if len(robots) > 1 else "") + describe_fault(task, fault)
        for i, index in enumerate(indices)
        for fault in active_faults(simulation, index)
    ]
    if broken:
        more = f", and {len(broken) - 2} more" if len(broken) > 2 else ""
        phrases.append((", ".join(broken[:2]) + more, _ALARM))
    return phrases
