"""A user's task in metres: a rectangular robot with many beams, among shapes of its own making."""

import math
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from gym_robust_nav import rng
from gym_robust_nav.maps import Map
from gym_robust_nav.tasks import Body, Rays, Task, add_box, add_disc, move_disc, setting

ROOM = Map((12, 8), start=(5, 4, 0.3))
MARK = (250, 0, 250)
POST, WALKER = (7.0, 2.5), (3.0, 5.5)
BOX = (8.5, 5.5)


@dataclass(frozen=True, kw_only=True)
class Scanner(Task):
    env_id = "Scanner-v0"
    has_wheels = True
    metres_per_unit = 1.0

    map: object = setting(ROOM, "The map.")
    beams: int = setting(64, "How many beams.", 1, 2048)
    fov: float = setting(1.5 * math.pi, "The angle that they span.", 0, 7)

    def body(self):
        return Body.rectangle(0.46, 0.42)

    def rays(self):
        return Rays(np.linspace(-self.fov / 2, self.fov / 2, self.beams), 5.0)

    def observation_space(self):
        return spaces.Box(0, 1, (self.beams + 1,))

    def action_space(self):
        return spaces.Box(-1, 1, (2,))

    def sensors(self):
        return range(self.beams)

    def room_for_shapes(self):
        return 6, 1

    def draw(self, canvas, world, robots):
        canvas.disc((11, 1), 0.2, MARK)

    @staticmethod
    def generate(params, world, memory, key):
        add_disc(world, *WALKER, 0.25)
        add_disc(world, *POST, 0.2 + 0.2 * rng.uniform(key))
        add_box(world, *BOX, 2.0, 1.0, 0.4)
        return True

    @staticmethod
    def animate(params, world, memory, places, key):
        memory[0] += 0.1
        move_disc(world, 0, WALKER[0] + memory[0], WALKER[1])

    @staticmethod
    def steer(params, robot, action):
        robot.advance, robot.turn = 0.1 * action[0] * robot.left_gain, 0.2 * action[1]

    @staticmethod
    def observe(params, robot, scan, observation):
        for beam in range(params.beams):
            observation[beam] = scan.ranges[beam] / 5
        observation[params.beams] = 0.5

    @staticmethod
    def reward(params, robot, observation):
        return robot.advance
