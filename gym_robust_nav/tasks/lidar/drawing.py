"""The marks that a frame of the lidar task has, beside the usual ones."""

import numpy as np

from gym_robust_nav.geometry.world import World
from gym_robust_nav.maps.canvas import Canvas
from gym_robust_nav.tasks.lidar.people import NUMBERS, RADIUS, STEP_X, STEP_Y, X, Y

_SHOULDERS, _HEAD = (196, 112, 16), (92, 54, 22)


def draw_people(canvas: Canvas, world: World) -> None:
    """Each disc gets shoulders and a head, which leans the way that the person walks."""
    memory = world.variants.shapes.memory[world.variant]  # type: ignore[union-attr]
    for person in memory.reshape(-1, NUMBERS):
        place, angle = person[[X, Y]], np.arctan2(person[STEP_Y], person[STEP_X])
        ahead = RADIUS * np.array([np.cos(angle), np.sin(angle)])
        for side in -0.5, 0, 0.5:
            shoulder = place - 0.1 * ahead + side * np.array([-ahead[1], ahead[0]])
            canvas.disc(shoulder, 0.36 * RADIUS, _SHOULDERS)
        canvas.disc(place + 0.12 * ahead, 0.36 * RADIUS, _HEAD)
