"""Puts frames together, redrawing only what has changed."""

import numpy as np
from PIL import Image

from gym_robust_nav.jit import Array
from gym_robust_nav.maps import Map, picture
from gym_robust_nav.maps.canvas import Canvas, Colour
from gym_robust_nav.rendering.rays import sensor_rays
from gym_robust_nav.rendering.robots import (
    COLOURS,
    active_faults,
    describe_fault,
    draw_robot,
    trail,
)
from gym_robust_nav.sim.state import State

_WORLDS_KEPT = 4  # each takes up to 19 MB
_MARKS = 14  # pixels that a robot's marks may take beyond its reach
_ALARM = (255, 138, 128)


class Painter:
    """Draws the lanes of simulations of one map."""

    def __init__(self, arena: Map) -> None:
        self.arena = arena
        self._walls = picture.draw_walls(arena.size, arena.walls, picture.view_of(arena))
        self._worlds: dict[bytes, tuple[Canvas, Image.Image]] = {}

    def frame(self, state: State, lane: int, original: Array) -> Array:
        """RGB pixels [y, x, 3]. `original` has the obstacles' offsets before any was disturbed."""
        count = len(state.robots) // len(state.lanes)
        indices = range(lane * count, (lane + 1) * count)
        robots = state.robots[indices.start : indices.stop]
        world, backdrop = self._world(state.worlds.offsets[state.lanes["world"][lane]], original)
        image = backdrop.copy()

        trails = [trail(state, index) for index in indices]
        targets = np.stack([robots["target_x"], robots["target_y"]], axis=1)
        aimed = np.flatnonzero(~np.isnan(targets[:, 0]))
        margin = state.scene.reach / world.view.pixel + _MARKS
        canvas, corner = world.around(np.concatenate([*trails, targets[aimed]]), margin)
        colours = [COLOURS[i % len(COLOURS)] for i in range(count)]
        for points, colour in zip(trails, colours, strict=True):
            canvas.line(points, tuple((part + 255) // 2 for part in colour), 2)
        for i in aimed:
            picture.draw_target(canvas, targets[i], colours[i] if count > 1 else picture.TARGET)
        rays = sensor_rays(state, robots)
        for i, index in enumerate(indices):
            if count == 1 or not robots["arrived"][i]:  # in a crowd, it has left
                draw_robot(canvas, state, index, [part[i] for part in rays], colours[i])
        image.paste(canvas.image(), corner)
        return np.array(picture.with_caption(image, *_caption(state, indices)))

    def _world(self, offsets: Array, original: Array) -> tuple[Canvas, Image.Image]:
        key = offsets.tobytes() + original.tobytes()
        if key not in self._worlds:
            if len(self._worlds) == _WORLDS_KEPT:
                self._worlds.popitem()  # the newest: lanes come round in turn, so the rest stay useful
            canvas = self._walls.copy()
            picture.draw_obstacles(canvas, self.arena.obstacles, offsets, original)
            self._worlds[key] = canvas, canvas.image()
        return self._worlds[key]


def _caption(state: State, indices: range) -> list[tuple[str, Colour]]:
    robots = state.robots[indices.start : indices.stop]
    phrases: list[tuple[str, Colour]] = [(f"step {robots['steps'].max():,}", picture.TEXT)]
    if arrived := robots["arrived"].sum():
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
