"""Prepares one map for a task: its floor, its clutter, and the robots' starts and targets."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.geometry.clutter import lay_out
from gym_robust_nav.geometry.neighbour_lists import SKIN
from gym_robust_nav.geometry.queries import on_floor, robot_fits
from gym_robust_nav.geometry.reachability import is_reachable, new_search, note_links, plan_search
from gym_robust_nav.geometry.scene import (
    DRAFT,
    HOME,
    Floor,
    Scene,
    Variants,
    build_variants,
    new_shapes,
    whole_arena,
    without_bodies,
)
from gym_robust_nav.maps import Map
from gym_robust_nav.maps.base import read_pose
from gym_robust_nav.maps.clutter import clutter_pieces
from gym_robust_nav.maps.floor import find_floor
from gym_robust_nav.maps.layouts import check_layout, clutter_of
from gym_robust_nav.maps.sources import is_built_in
from gym_robust_nav.sim.reset import HEADING, TARGET_X, Setup
from gym_robust_nav.task import Task

_NOWHERE = (math.nan,) * 3
_FLOORS_KEPT = 8


class Scenario:
    """Building it checks that the robots can do their task there."""

    def __init__(self, task: Task, source: Any, envs: int, robots: int = 1) -> None:
        self.task, self.coverage = task, task.coverage_of(source)
        self.map = task.read_map(source)
        self.map = bare = self._with_given_places()
        searched = task.floor == "one" and not (is_built_in(source) and task.scale is None)
        floor = find_floor(bare, task.radius) if searched else whole_arena(*bare.size)
        if task.has_target and bool(bare.start) != bool(bare.target):
            scene = bare.scene(task.radius, 2 * task.radius)
            name, place = ("start", bare.start) if bare.start else ("target", bare.target)
            self._check_fit(scene, build_variants(scene, 0), HOME, name, place)
        bare = task.complete_map(bare, floor)
        pieces = clutter_pieces(bare, self.coverage, task.radius)
        if not pieces and (task.layout != 0 or task.gap is not None):
            raise ValueError("layout and gap arrange generated clutter: give a coverage above 0")
        self.map = dataclasses.replace(bare, obstacles=[*bare.obstacles, *pieces])
        self.scene = self.map.scene(task.radius, _reach(task), _slack(task), floor, _sight(task))
        self.variants = build_variants(self.scene, envs * (2 if task.layout is None else 1))
        if task.generate is not None:
            shapes = new_shapes(self.variants, *task.room_for_shapes())
            self.variants = self.variants._replace(shapes=shapes)
        self._is_one_floor = searched or not self.map.walls
        self._floors: dict[tuple[float, float], Floor] = {}
        self._first_piece = len(bare.obstacles)
        self.setup = self.plan(self._usual_starts(robots))
        if pieces:
            self.lay_out(self.setup, task.layout or 0, 0)
            for rows in self.variants[:2]:
                rows[HOME] = rows[DRAFT]
        self.check(self.setup, HOME)
        if self.setup.search is not None:
            note_links(self.scene, self.variants, self.setup.search)

    def plan(self, starts: Array, names: Sequence[str] = ()) -> Setup:
        """How episodes begin with these starts, whose places are checked against the walls."""
        task, own = self.task, [self.map.start or _NOWHERE, self.map.target or _NOWHERE]
        self._check_places(starts, names, without_bodies(self.variants), HOME)
        points = {
            (x, y) for x, y, *_ in [*own, *starts, *starts[:, TARGET_X:]] if not math.isnan(x)
        }
        keep_out = np.array([*points], float).reshape(-1, 2)
        is_fixed = len(starts) == 1 and not np.isnan(starts).any()
        start, target = (starts[0], starts[0, TARGET_X:]) if is_fixed else own
        search = any_search = clutter = None
        if task.has_target and not math.isnan(start[0] + target[0]):
            ends = (float(start[0]), float(start[1])), (float(target[0]), float(target[1]))
            if (search := plan_search(self.scene, self.variants, *ends)) is None:
                raise self.walled_off(*ends)
        is_open = not self.map.obstacles and all(map(self._is_on_the_floor, points))
        if task.has_target and not is_fixed and not (is_open and self._is_one_floor):
            any_search = new_search(self.scene)
        if task.layout is None:
            clutter = clutter_of(self.scene, self._first_piece, task.gap, keep_out)
        return Setup(starts, keep_out, self.share_moved(None), search, any_search, clutter)

    def own_floors(self, setup: Setup) -> dict[int, Floor]:
        """By robot: where its one given end may be off the floor, the floor for its other end."""
        floors = {}
        for robot, row in enumerate(setup.starts.tolist() if self.task.has_target else ()):
            ends = [(x, y) for x, y in (row[:HEADING], row[TARGET_X:]) if not math.isnan(x)]
            if len(ends) == 1 and not self._is_on_the_floor(end := ends[0]):
                if end not in self._floors:
                    arena = dataclasses.replace(
                        self.map, obstacles=(), start=(*end, 0), target=None
                    )
                    kept = self._floors if len(self._floors) < _FLOORS_KEPT else {}
                    self._floors = kept | {end: find_floor(arena, self.task.radius)}
                floors[robot] = self._floors[end]
        return floors

    def check(self, setup: Setup, variant: int, names: Sequence[str] = ()) -> None:
        """Raise unless the given places suit a variant."""
        self._check_places(setup.starts, names, self.variants, variant)
        if setup.search and not is_reachable(self.scene, self.variants, variant, setup.search):
            raise self.walled_off(setup.search.start, setup.search.target)

    def lay_out(self, setup: Setup, seed: int, episode: int) -> None:
        """Scatter the clutter anew, into the variant `DRAFT`, or say why it does not fit."""
        clutter = clutter_of(self.scene, self._first_piece, self.task.gap, setup.keep_out)
        chance = np.uint64(seed), episode
        failure = lay_out(self.scene, self.variants, DRAFT, clutter, setup.search, *chance)
        check_layout(failure, self.scene, clutter, self.coverage)

    def share_moved(self, disturbance: float | None) -> float:
        """A disturbance that is checked against the map, or the usual one there."""
        task, movable = self.task, len(self.scene.bodies)
        has_displacement = task.displacement != type(task).displacement
        if not movable and (disturbance or task.drift_every or has_displacement):
            raise ValueError(
                "disturbance, displacement and drift_every need movable obstacles, and this map "
                "has none: scatter some with coverage="
            )
        if disturbance is None:
            return task.usual_disturbance if movable else 0.0
        return disturbance

    def check_disturbance(self, disturbance: float | None) -> None:
        task, bodies = self.task, self.scene.bodies
        is_unmet = disturbance and not len(bodies)  # A task may have taken obstacles for walls.
        if is_unmet and dataclasses.replace(task, disturbance=disturbance).can_move():
            raise ValueError("nothing moves in this env: make it with a disturbance above 0")
        share = self.share_moved(disturbance)
        if disturbance is None and task.drift_every and not round(share * len(bodies)):
            raise ValueError("drift_every moves nothing here by default: give a disturbance")
        if share:
            centres = np.stack([bodies["x"], bodies["y"]], axis=1)
            outside = np.linalg.norm(centres - np.clip(centres, 0, self.map.size), axis=1)
            if outside.max() > task.displacement + 1e-3:
                raise ValueError(
                    f"obstacles[{outside.argmax()}] cannot move: its centre is outside the arena"
                )

    def from_user(self, place: Any) -> Array:
        """The map's coordinates of points or poses as users give them."""
        frame = self.map.frame if self.task.uses_frame else None
        return frame.to_map(place) if frame else np.asarray(place, float)

    def to_user(self, place: Any) -> Array:
        frame = self.map.frame if self.task.uses_frame else None
        return frame.from_map(place) if frame else np.asarray(place, float)

    @property
    def units(self) -> str:
        """What the numbers of a place mean, for error messages."""
        task, frame = self.task, self.map.frame
        metres = task.metres_per_unit or (frame and frame.metres_per_unit)
        unit = f"units of {metres:.3g} m" if metres else "the map's units"
        unit = {0.001: "mm", 1: "metres"}.get(metres or 0, unit)
        origin = "in the map's frame" if frame and task.uses_frame else "from the lower left corner"
        return f"places are in {unit}, {origin}"

    def walled_off(self, start: Any, target: Any, owner: str = "") -> ValueError:
        return ValueError(
            f"the target {self._show(target)}{owner} is walled off from the start "
            f"{self._show(start)}: no gap on the way is wide enough for the robot, "
            f"{2 * self.task.radius:.3g} across ({self.units})"
        )

    def _is_on_the_floor(self, point: tuple[float, float]) -> bool:
        return self._is_one_floor and on_floor(self.scene, *point)

    def _with_given_places(self) -> Map:
        """The map with the keywords `start` and `target`, if the task has them, for its own."""
        given = {name: getattr(self.task, name, None) for name in ("start", "target")}
        places: dict[str, Any] = {
            name: tuple(self.from_user(read_pose(name, place)[: 3 if name == "start" else 2]))
            for name, place in given.items()
            if isinstance(place, tuple)
        }
        for name, place in places.items():
            if not (0 <= place[0] <= self.map.size[0] and 0 <= place[1] <= self.map.size[1]):
                raise ValueError(
                    f"the {name} {self._show(place)} is outside the arena, which is "
                    f"{self.map.size[0]:g} x {self.map.size[1]:g} ({self.units})"
                )
        return dataclasses.replace(self.map, **places) if places else self.map

    def _usual_starts(self, robots: int) -> Array:
        start, target = self.task.places(self.map)
        if robots > 1:  # The map's own places are for one robot.
            given = getattr(self.task, "start", None)
            if start is not None and given is not None:
                raise ValueError(
                    f"start={given!r} is one place, for one robot: give several their poses with "
                    'reset(options={"pose": {"robot_0": ...}})'
                )
            start, target = None, target if getattr(self.task, "target", None) else None
        return np.tile([*(start or _NOWHERE), *(target or _NOWHERE[:2])], (robots, 1))

    def _check_places(
        self, starts: Array, names: Sequence[str], variants: Variants, variant: int
    ) -> None:
        for i, row in enumerate(starts):
            start, target, owner = row[:HEADING], row[TARGET_X:], f" of {names[i]}" if names else ""
            for name, place in ("start", start), ("target", target):
                if not math.isnan(place[0]):
                    self._check_fit(self.scene, variants, variant, name + owner, place)
            if math.dist(start, target) <= getattr(self.task, "target_radius", 0):
                raise ValueError(
                    f"the start{owner} {self._show(start)} is already at the target "
                    f"{self._show(target)}"
                )

    def _check_fit(
        self, scene: Scene, variants: Variants, variant: int, name: str, place: Any
    ) -> None:
        if not robot_fits(scene, variants._replace(shapes=None), variant, *map(float, place[:2])):
            raise ValueError(
                f"the robot, {2 * scene.radius:.3g} across, does not fit at the {name} "
                f"{self._show(place)}: it is in or against a wall or an obstacle, or outside the "
                f"arena ({self.units})"
            )

    def _show(self, place: Any) -> str:
        return "({:g}, {:g})".format(*self.to_user(place[:2]).round(9))


def _reach(task: Task) -> float:
    """How far round a point the spatial index must find everything."""
    if _sight(task):
        return task.gap_reach()
    if task.neighbour_blocks():  # A list serves poses all round its centre.
        return task.reach + (SKIN + 0.17) * task.radius
    return max(task.reach, 2 * task.radius if task.hops else task.gap_reach())


def _slack(task: Task) -> float:
    """How far obstacles can be from their original places, if that is near. Otherwise 0."""
    bounded = task.layout is not None and not task.drift_every
    return 1.01 * task.displacement if bounded and task.displacement < _reach(task) else 0.0


def _sight(task: Task) -> tuple[float, float] | None:
    """A fan of rays has an index of its own."""
    rays = task.rays()
    return (rays.reach, math.hypot(*rays.fan[:2])) if rays and rays.fan else None
