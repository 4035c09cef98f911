"""Draws one view of a lane, redrawing only what has changed."""

import numpy as np
from PIL import Image

from gym_robust_nav._native import Array
from gym_robust_nav.maps import Map, picture
from gym_robust_nav.maps.canvas import Canvas, Colour, View
from gym_robust_nav.rendering.rays import sensor_rays
from gym_robust_nav.rendering.robots import COLOURS, draw_robot, trail
from gym_robust_nav.sim.simd.squads import Member
from gym_robust_nav.sim.state import State

_WORLDS_KEPT = 4  # each takes up to 19 MB
_MARKS = 14  # pixels that a robot's marks may take beyond its reach
_Targets = tuple[tuple[float, float, Colour], ...]


class Camera:
    def __init__(self, arena: Map, view: View) -> None:
        self.arena, self.view = arena, view
        self._walls = picture.draw_walls(arena.size, arena.walls, view)
        self._worlds: dict[tuple[bytes, _Targets], tuple[Canvas, Image.Image]] = {}

    def shoot(self, state: State, indices: range, offsets: Array, original: Array) -> Image.Image:
        """The robots of one lane, among obstacles at these offsets."""
        robots, alone = [Member(state.robots, index) for index in indices], len(indices) == 1
        colours = [COLOURS[i % len(COLOURS)] for i in range(len(indices))]
        targets = tuple(
            (robot["target_x"], robot["target_y"], picture.TARGET if alone else colour)
            for robot, colour in zip(robots, colours, strict=True)
            if not np.isnan(robot["target_x"])
        )
        world, backdrop = self._world(offsets, original, targets)
        trails = [trail(state, index) for index in indices]
        margin = state.scene.reach / self.view.pixel + _MARKS
        canvas, corner = world.around(np.concatenate(trails), margin)

        for points, colour in zip(trails, colours, strict=True):
            canvas.line(points, tuple((part + 255) // 2 for part in colour), 2)
        rays = sensor_rays(state, indices)
        for i, index in enumerate(indices):
            if alone or not robots[i]["arrived"]:  # in a crowd, it has left
                draw_robot(canvas, state, index, [part[i] for part in rays], colours[i])
        image = backdrop.copy()
        image.paste(canvas.image(), corner)
        return image

    def _world(
        self, offsets: Array, original: Array, targets: _Targets
    ) -> tuple[Canvas, Image.Image]:
        key = offsets.tobytes() + original.tobytes(), targets
        if key not in self._worlds:
            if len(self._worlds) == _WORLDS_KEPT:
                self._worlds.popitem()  # the newest, since lanes come round in turn
            canvas = self._walls.copy()
            picture.draw_obstacles(canvas, self.arena.obstacles, offsets, original)
            for x, y, colour in targets:
                picture.draw_target(canvas, np.array([x, y]), colour)
            self._worlds[key] = canvas, canvas.image()
        return self._worlds[key]
