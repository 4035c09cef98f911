"""Where each robot of a crowd starts, and where it should go.

A table of starts has a row for each robot, with the fields of `Start`. NaN is left to chance.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gym_robust_nav.envs.config import NavigationConfig
from gym_robust_nav.envs.stage import Course, Stage, known_points
from gym_robust_nav.jit import Array
from gym_robust_nav.maps.base import read_pose
from gym_robust_nav.maps.places import open_places
from gym_robust_nav.multi_agent.agents import by_agent
from gym_robust_nav.sim import navigation
from gym_robust_nav.sim.links import Trip
from gym_robust_nav.sim.passage import is_open, plan_trip
from gym_robust_nav.sim.queries import robot_fits
from gym_robust_nav.sim.resetting import Start
from gym_robust_nav.sim.scene import HOME

POSE, PLACE, HEADING, TARGET = slice(0, 3), slice(0, 2), 2, slice(3, 5)
_CANDIDATES = 64  # places looked at in one go
_ROUNDS = 64
_GUESSES = 8
_FEW = 96  # robots times wall segments
_SPACING = 2.2  # between starts, in robot radii


class Starts:
    """Makes each episode's table of starts, from the config, the reset options and chance."""

    def __init__(self, stage: Stage, agents: Sequence[str]) -> None:
        self.stage, self.agents = stage, agents
        config: Any = stage.config
        self.navigating = isinstance(config, NavigationConfig)
        self._usual = np.tile(np.array(stage.course.start, float), (len(agents), 1))
        if len(agents) > 1:
            if config.start not in (None, "wall", "anywhere"):
                raise ValueError(
                    f"start={config.start!r} is one place, for one robot: give several their "
                    'poses with reset(options={"pose": {"robot_0": ...}})'
                )
            self._usual[:] = np.nan
            if self.navigating and config.target is not None:
                self._usual[:, TARGET] = config.target
        self._home_places: Array | None = None

    def given(self, options: Mapping[str, Any]) -> Array:
        """The table, as far as the config and the options fill it."""
        table = self._usual.copy()
        for name, columns in ("pose", POSE), ("target", TARGET):
            if options.get(name) is None or (name == "target" and not self.navigating):
                continue
            for agent, pose in self._read(name, options[name]).items():
                table[self.agents.index(agent), columns] = pose if name == "pose" else pose[:2]
        for agent, row in zip(self.agents, table, strict=True):
            for name, place in _known_places(agent, row):
                self.stage.check_place(name, place, None)
        return table

    def course(self, table: Array) -> Course:
        """What the episode's variant must leave free."""
        usual = self.stage.course
        spared = known_points([*usual.spared, *table[:, PLACE], *table[:, TARGET]])
        trip = usual.trip
        if self.navigating and len(table) == 1 and (table != self._usual).any():
            trip = self._trip(table[0])
        return Course(Start(*table[0]), spared, trip)

    def complete(self, table: Array, world: int, chance: np.random.Generator) -> None:
        """Check the table against a variant, and draw what navigation still lacks."""
        for agent, row in zip(self.agents, table, strict=True):
            for name, place in _known_places(agent, row):
                self.stage.check_place(name, place, world)
        if not self.navigating or np.array_equal(table, self._usual):
            return
        region = functools.cache(functools.partial(self._places, world))
        # In a random order, so that no robot has the first pick.
        for robot in chance.permutation(len(table)).tolist():
            agent, row, given = self.agents[robot], table[robot], table[robot].copy()
            known = [place for _, place in _known_places(agent, row)]
            if not known and self._guess(row, table, world, chance):
                continue
            # A place that was given may lie outside the largest region.
            for near in [None, *known] if len(known) == 1 else [None]:
                row[:] = given
                if len(known) < 2:
                    self._draw(row, table, region(near), chance)
                if not known or self._is_open(world, row):
                    break
            else:
                raise ValueError(f"the target of {agent} is walled off from its start")
            if math.dist(row[PLACE], row[TARGET]) <= navigation.ARRIVAL:
                raise ValueError(f"{agent} would start at its target")

    def another(self, robot: int, others: Array, world: int, chance: np.random.Generator) -> Start:
        """A new trip for one robot. `others` has each robot's place, or NaN if it has left."""
        table, usual = self._usual.copy(), self._usual[robot]
        row = table[robot]
        if self.navigating and len(table) > 1:
            table[:, PLACE] = others
            target = None if np.isnan(usual[TARGET]).any() else tuple(usual[TARGET])
            if target or not self._guess(row, table, world, chance):
                row[:] = usual
                self._draw(row, table, self._places(world, target), chance)
        return Start(*row.tolist())

    def _guess(self, row: Array, table: Array, world: int, chance: np.random.Generator) -> bool:
        """Try trips of the original world. For a few robots, that beats mapping this one."""
        scene, worlds = self.stage.scene, self.stage.worlds
        for _ in range(_GUESSES if world != HOME and len(table) * scene.walls <= _FEW else 0):
            row[:] = np.nan
            self._draw(row, table, self._places(HOME, None), chance)
            ends = row[PLACE], row[TARGET]
            if (
                math.dist(*ends) > navigation.ARRIVAL
                and all(robot_fits(scene, worlds, world, *end) for end in ends)
                and self._is_open(world, row)
            ):
                return True
        return False

    def _draw(self, row: Array, table: Array, places: Array, chance: np.random.Generator) -> None:
        if np.isnan(row[PLACE]).any():
            row[PLACE] = self._free_start(row[TARGET], table, places, chance)
            row[HEADING] = chance.uniform(-math.pi, math.pi)
        if np.isnan(row[TARGET]).any():
            row[TARGET] = _far_from(row[PLACE], chance.choice(places, _CANDIDATES))[0]

    def _free_start(
        self, target: Array, table: Array, places: Array, chance: np.random.Generator
    ) -> Array:
        xs, ys = table[:, PLACE].T
        for _ in range(_ROUNDS):
            candidates = chance.choice(places, _CANDIDATES)
            for x, y in candidates if np.isnan(target).any() else _far_from(target, candidates):
                if not (np.hypot(xs - x, ys - y) < _SPACING * self.stage.scene.radius).any():
                    return np.array([x, y])
        raise no_room(int(np.isfinite(xs).sum()), len(table))

    def _places(self, world: int, near: tuple[float, ...] | None) -> Array:
        scene, worlds = self.stage.scene, self.stage.worlds
        if world != HOME or near is not None:
            return open_places(scene, worlds, world, None if near is None else np.array(near))
        if self._home_places is None:
            self._home_places = open_places(scene, worlds, HOME)
        return self._home_places

    def _trip(self, row: Array) -> Trip | None:
        x, y, _, target_x, target_y = row.tolist()
        return plan_trip(self.stage.scene, self.stage.worlds, (x, y), (target_x, target_y))

    def _is_open(self, world: int, row: Array) -> bool:
        trip = self._trip(row)
        return trip is not None and is_open(self.stage.scene, self.stage.worlds, world, trip)

    def _read(self, name: str, given: Any) -> dict[str, tuple[float, ...]]:
        if isinstance(given, Mapping):
            return by_agent(given, self.agents, lambda _, each: read_pose(name, each))
        if name == "pose" and len(self.agents) > 1:
            raise ValueError('with several robots, pose must be a dict such as {"robot_0": (x, y)}')
        return dict.fromkeys(self.agents, read_pose(name, given))


def no_room(placed: int, robots: int) -> ValueError:
    return ValueError(f"only {placed:,} of {robots:,} robots found room to start: use fewer")


def _known_places(agent: str, row: Array) -> list[tuple[str, tuple[float, float]]]:
    x, y, _, target_x, target_y = row.tolist()
    named = (f"start of {agent}", (x, y)), (f"target of {agent}", (target_x, target_y))
    return [(name, place) for name, place in named if not math.isnan(place[0])]


def _far_from(point: Array, candidates: Array) -> Array:
    """Those that are at least half as far away as the farthest."""
    distances = np.linalg.norm(candidates - point, axis=1)
    return np.asarray(candidates[distances >= distances.max() / 2])
