"""A failing world is one of the env's own with some changes, which can be shrunk."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps import Disc, Map
from gym_robust_nav.maps.generated import added_capsules, as_shapes
from gym_robust_nav.robustness.suites import without_own_map
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.task import Task

_HALVINGS = 4


class Move(NamedTuple):
    obstacle: int
    offset: Array

    def scaled(self, share: float) -> "Move":
        return Move(self.obstacle, share * self.offset)


Changes = list[Move | Disc]  # A disc is a post that is added.


class Failure(NamedTuple):
    original: Map  # It has the episode's start and target.
    changes: Changes

    @property
    def world(self) -> Map:
        obstacles = list(self.original.obstacles)
        for change in self.changes:
            if isinstance(change, Move):
                obstacles[change.obstacle] = obstacles[change.obstacle].moved(change.offset)
            else:
                obstacles.append(change)
        return dataclasses.replace(self.original, obstacles=obstacles)

    @property
    def size(self) -> tuple[int, float]:
        """Fewer changes are smaller, and then shorter moves."""
        moves = (each for each in self.changes if isinstance(each, Move))
        return len(self.changes), sum(math.hypot(*move.offset) for move in moves)

    def describe(self, task: Task) -> str:
        def place(point: Any) -> str:
            x, y = self.original.to_frame(point) if task.uses_frame else point
            return f"({x:.4g}, {y:.4g})"

        moves = [each for each in self.changes if isinstance(each, Move)]
        posts = [each.centre for each in self.changes if isinstance(each, Disc)]
        longest = max((math.hypot(*move.offset) for move in moves), default=0)
        if len(posts) > 1:
            return f"{len(posts)} posts added near {place(np.mean(posts, axis=0))}"
        if posts:
            return f"a post added at {place(posts[0])}"
        if len(moves) > 1:
            return f"{len(moves)} obstacles moved by up to {longest:.3g}"
        if moves:
            centre = self.original.obstacles[moves[0].obstacle].centre
            return f"the obstacle at {place(centre)} moved by {longest:.3g}"
        return "one of the env's own, unchanged"

    def shrunk(self, fails: Callable[["Failure"], bool]) -> "Failure":
        """Undo runs of changes, from long runs to single ones. Then shorten moves by bisection."""
        least, run = self, len(self.changes)
        while run > 1:
            run = -(-run // 2)
            for first in reversed(range(0, len(least.changes), run)):
                if fails(fewer := least._spliced(first, run)):
                    least = fewer
        for i, move in enumerate(least.changes):
            if isinstance(move, Move):
                too_short = 0.0
                for halvings in range(1, _HALVINGS + 1):
                    share = too_short + 0.5**halvings
                    if fails(shorter := least._spliced(i, 1, move.scaled(share))):
                        least = shorter
                    else:
                        too_short = share
        return least

    def _spliced(self, first: int, count: int, *new: Move) -> "Failure":
        return self._replace(changes=[*self.changes[:first], *new, *self.changes[first + count :]])


def original_world(simulation: Simulation, env: int) -> Map:
    """That of an episode that has just begun, before its disturbance, with its start and target.

    Shapes that the task generated become obstacles, except those that it moves itself.
    """
    world = simulation.scenario(env).map.with_offsets(simulation.original_offsets(env))
    robot, generated = simulation.robot(env), added_capsules(simulation.geometry(env))[0]
    return dataclasses.replace(
        world,
        obstacles=[*world.obstacles, *as_shapes(generated)],
        start=(robot.x, robot.y, math.atan2(robot.sin, robot.cos)),
        target=(robot.target_x, robot.target_y),
    )


def keywords_for(task: Task, world: Any) -> dict[str, Any]:
    """Those of an env whose episodes all begin in this world, or one of a list, as it is."""
    places = {name: None for name in ("start", "target") if name in task.__dataclass_fields__}
    return without_own_map(type(task)) | places | {"map": world, "disturbance": 0.0}
