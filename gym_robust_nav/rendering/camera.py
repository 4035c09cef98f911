"""Draws one view of an env, redrawing only what has changed."""

import numpy as np
from PIL import Image

from gym_robust_nav._native import Array
from gym_robust_nav.maps import Map, picture
from gym_robust_nav.maps.canvas import Canvas, Colour, View
from gym_robust_nav.maps.generated import added_capsules, as_shapes
from gym_robust_nav.rendering.robots import COLOURS, draw_robot, trail
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.task import Task

_WORLDS_KEPT = 4  # Each takes up to 19 MB.
_MARKS = 14  # A robot's marks may take so many pixels beyond its reach.
_Targets = tuple[tuple[float, float, Colour], ...]


class Camera:
    def __init__(self, arena: Map, view: View) -> None:
        self.arena, self.view = arena, view
        self._walls = picture.draw_walls(arena.size, arena.walls, view)
        self._backdrops: dict[tuple[bytes, _Targets], tuple[Canvas, Image.Image]] = {}

    def shoot(self, simulation: Simulation, env: int) -> Image.Image:
        task, world, indices = simulation.task, simulation.geometry(env), simulation.robots_of(env)
        fixed, moving = added_capsules(world)
        robots, alone = [*map(simulation.robot, indices)], len(indices) == 1
        colours = [COLOURS[i % len(COLOURS)] for i in range(len(indices))]
        targets = tuple(
            (robot.target_x, robot.target_y, picture.TARGET if alone else colour)
            for robot, colour in zip(robots, colours, strict=True)
            if task.has_target
        )
        whole, backdrop = self._backdrop(simulation, env, fixed, targets)
        trails = [trail(simulation, index) for index in indices]
        is_marked = type(task).draw is not Task.draw or len(moving)  # These may be anywhere.
        margin = np.inf if is_marked else task.reach / self.view.pixel + _MARKS
        canvas, corner = whole.around(np.concatenate(trails), margin)

        for points, colour in zip(trails, colours, strict=True):
            canvas.line(points, tuple((part + 255) // 2 for part in colour), 2)
        for shape in as_shapes(moving):
            canvas.fill(shape, 0, picture.MOVED)
            canvas.outline(shape, 0, picture.MOVED_EDGE, 0.7)
        task.draw(canvas, world, robots)
        for index, robot, colour in zip(indices, robots, colours, strict=True):
            if alone or not robot.terminated:  # In a crowd, it has left.
                draw_robot(canvas, simulation, index, colour)
        image = backdrop.copy()
        image.paste(canvas.image(), corner)
        return image

    def _backdrop(
        self, simulation: Simulation, env: int, shapes: Array, targets: _Targets
    ) -> tuple[Canvas, Image.Image]:
        world = simulation.geometry(env)
        offsets, original = world.variants.offsets[world.variant], simulation.original_offsets(env)
        key = offsets.tobytes() + original.tobytes() + shapes.tobytes(), targets
        if key not in self._backdrops:
            if len(self._backdrops) == _WORLDS_KEPT:
                self._backdrops.popitem()  # It is the newest, since envs come round in turn.
            canvas, radius = self._walls.copy(), getattr(simulation.task, "target_radius", 0)
            picture.draw_obstacles(canvas, self.arena.obstacles, offsets, original)
            for shape in as_shapes(shapes):
                canvas.fill(shape, 0, picture.WALL)
            for x, y, colour in targets:
                picture.draw_target(canvas, np.array([x, y]), colour, radius)
            self._backdrops[key] = canvas, canvas.image()
        return self._backdrops[key]
