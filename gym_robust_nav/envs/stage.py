"""Sets the stage for episodes: the original world, its start and target, and its clutter."""

import dataclasses
import math
from typing import Any

import numpy as np

from gym_robust_nav.envs.config import KheperaConfig, NavigationConfig, WorldConfig
from gym_robust_nav.jit import Array
from gym_robust_nav.maps import Map, arenas
from gym_robust_nav.maps.base import read_pose
from gym_robust_nav.maps.clutter import clutter_pieces
from gym_robust_nav.maps.floor import find_floor
from gym_robust_nav.maps.layouts import FIELD_COVERAGE, Recipe, lay_out
from gym_robust_nav.maps.places import choose_ends, open_places
from gym_robust_nav.maps.sources import is_built_in, open_map
from gym_robust_nav.sim import khepera, navigation
from gym_robust_nav.sim.links import Trip
from gym_robust_nav.sim.passage import is_open, note_links, plan_trip
from gym_robust_nav.sim.queries import robot_fits
from gym_robust_nav.sim.resetting import Start
from gym_robust_nav.sim.scene import (
    DRAFT,
    HOME,
    Floor,
    Scene,
    Worlds,
    build_worlds,
    whole_arena,
    without_bodies,
)
from gym_robust_nav.sim.state import NOWHERE, Pose

_NO_TARGET = (math.nan, math.nan)
_WALL_STARTS_TRIED = 64


@dataclasses.dataclass(frozen=True)
class Course:
    """Where an episode starts and ends, and what its world must leave free for that."""

    start: Start
    spared: Array  # float64 [point, xy]: no obstacle moves onto a robot at one of these
    trip: Trip | None


class Stage:
    """What a config makes of its map. Building it checks that the robot can do its task there."""

    def __init__(self, config: WorldConfig, lanes: int) -> None:
        self.config = config
        bare = read_map(config)
        self.units = describe_units(config, bare)
        bare = _with_given_places(config, bare, self.units)
        floor = _floor(config, bare)
        bare = _with_chosen_places(config, bare, floor, self.units)
        pieces = clutter_pieces(bare, _coverage(config), config.radius)
        if not pieces and (config.layout != 0 or config.gap is not None):
            raise ValueError("layout and gap arrange generated clutter: give a coverage above 0")
        self.map = dataclasses.replace(bare, obstacles=[*bare.obstacles, *pieces])
        self.scene = self.map.scene(config.radius, config.reach, _slack(config), floor)
        self.worlds = build_worlds(self.scene, lanes)
        self.recipe = Recipe(len(bare.obstacles), _coverage(config), config.gap)
        self._spared = [(self.map.start or NOWHERE)[:2], self.map.target or _NO_TARGET]
        by_chance = isinstance(config, KheperaConfig) and config.start in ("wall", "anywhere")
        self.course = self.plan(NOWHERE if by_chance else self.map.start or NOWHERE)
        if pieces:
            self.lay_out(self.course.spared, config.layout or 0, 0)
            for rows in self.worlds:
                rows[HOME] = rows[DRAFT]
        if not by_chance:
            self.check(self.course, HOME)
        if self.course.trip is not None:
            note_links(self.scene, self.worlds, self.course.trip)

    def plan(self, pose: Pose) -> Course:
        """The course from a pose, which may be `NOWHERE`."""
        target = self.map.target if isinstance(self.config, NavigationConfig) else None
        spared = known_points([*self._spared, pose[:2]])
        trip = None
        if target is not None:
            self.check_place("start", pose[:2], None)
            self.check_place("target", target, None)
            if math.dist(pose[:2], target) <= navigation.ARRIVAL:
                raise ValueError(
                    f"the start {_show(pose)} is already at the target {_show(target)}"
                )
            trip = plan_trip(self.scene, self.worlds, pose[:2], target)
            if trip is None:
                raise _walled_off(pose[:2], target, self.units)
        return Course(Start(*pose, *(target or _NO_TARGET)), spared, trip)

    def check(self, course: Course, world: int) -> None:
        """Raise unless the course can be run in a world."""
        self.check_place("start", course.start[:2], world)
        if course.trip is not None:
            self.check_place("target", course.trip.target, world)
            if not is_open(self.scene, self.worlds, world, course.trip):
                raise _walled_off(course.trip.start, course.trip.target, self.units)

    def check_place(self, name: str, place: tuple[float, ...], world: int | None) -> None:
        """Raise unless the robot fits at a place in a world or, given None, among the walls."""
        worlds = self.worlds
        if world is None:
            world, worlds = HOME, without_bodies(worlds)
        _check_fit(self.scene, worlds, world, name, place, self.units)

    def lay_out(self, spared: Array, seed: int, episode: int) -> None:
        """Scatter the clutter anew, into the world `DRAFT`."""
        lay_out(self.scene, self.worlds, self.recipe, spared, self.course.trip, seed, episode)

    def moved_by(self, disturbance: float | None) -> int:
        """How many obstacles a disturbance moves."""
        config, movable = self.config, len(self.scene.bodies)
        has_displacement = config.displacement != type(config).displacement
        if not movable and (disturbance or config.drift_every or has_displacement):
            raise ValueError(
                "disturbance, displacement and drift_every need movable obstacles, and this map "
                "has none: scatter some with coverage="
            )
        if disturbance is None:
            disturbance = config.usual_disturbance if movable else 0
            if config.drift_every and not round(disturbance * movable):
                raise ValueError("drift_every moves nothing here by default: give a disturbance")
        if disturbance:
            centres = np.stack([self.scene.bodies["x"], self.scene.bodies["y"]], axis=1)
            outside = np.linalg.norm(centres - np.clip(centres, 0, self.map.size), axis=1)
            if outside.max() > config.displacement + 1e-3:
                raise ValueError(
                    f"obstacles[{outside.argmax()}] cannot move: its centre is outside the arena"
                )
        return round(disturbance * movable)

    def original_offsets(self, lanes: Array, lane: int) -> Array:
        """Where the obstacles of a lane stood before this episode disturbed them."""
        offsets, record = self.worlds.offsets, lanes[lane]
        if self.config.layout is not None:
            return np.asarray(offsets[HOME])
        if len(lanes) > 1:  # `DRAFT` may hold another lane's layout by now
            self.lay_out(self.course.spared, int(record["seed"]), -1 - int(record["episode"]))
            differing = (offsets[DRAFT] != offsets[record["world"]]).any(axis=1).sum()
            if differing > record["moved"] and not self.config.drift_every:
                return np.asarray(offsets[record["world"]])  # it was laid out round a given pose
        return np.asarray(offsets[DRAFT])

    def variant(self, world: int) -> Map:
        """A row of `Worlds`, as a map."""
        return self.map.with_offsets(self.worlds.offsets[world])


def read_map(config: WorldConfig) -> Map:
    """The map that a config names, before the env adds anything to it."""
    if _is_field(config):
        if config.scale is not None:
            raise ValueError('scale applies to imported maps: for "field", give size')
        return arenas.field(config.radius, config.size)
    if config.size is not None:
        raise ValueError('size applies only to the map "field": other maps have their own')
    return open_map(config.map, config, config.scale)[0]


def can_move(config: WorldConfig) -> bool:
    """Whether the world has obstacles for a disturbance to move."""
    return bool(_coverage(config) or read_map(config).obstacles)


def has_clutter(config: WorldConfig) -> bool:
    """Whether the world has generated obstacles for a layout to place."""
    return bool(_coverage(config))


def describe_units(config: WorldConfig, arena: Map) -> str:
    """What the numbers of a place mean, for error messages."""
    metres = config.metres_per_unit or (arena.frame and arena.frame.metres_per_unit)
    unit = f"units of {metres:.3g} m" if metres else "the map's units"
    unit = {0.001: "mm", 1: "metres"}.get(metres or 0, unit)
    return f"places are in {unit}, from the lower left corner"


def _with_given_places(config: WorldConfig, arena: Map, units: str) -> Map:
    """The map with the config's start and target in place of its own."""
    start, target = getattr(config, "start", None), getattr(config, "target", None)
    start = read_pose("start", start) if isinstance(start, tuple) else arena.start
    try:
        return dataclasses.replace(arena, start=start, target=target or arena.target)
    except ValueError as error:
        raise ValueError(f"{error} ({units})") from None


def _floor(config: WorldConfig, arena: Map) -> Floor:
    is_one_region = is_built_in(config.map) and config.scale is None
    if is_one_region or config.floor == "all":
        return whole_arena(*arena.size)
    return find_floor(arena, config.radius)


def _with_chosen_places(config: WorldConfig, arena: Map, floor: Floor, units: str) -> Map:
    """The map with any start or target that the task needs and it lacks."""
    start, target = arena.start, arena.target
    if isinstance(config, KheperaConfig):
        if start is None and config.start == "fixed":
            start = _choose_wall_start(arena, config.radius, floor)
    elif start is None or target is None:
        if known := start or target:
            scene, name = arena.scene(config.radius, config.reach), "start" if start else "target"
            _check_fit(scene, build_worlds(scene, 0), HOME, name, known, units)
        place, target = choose_ends(arena, config.radius, floor, start and start[:2], target)
        start = start or (*place, 0.0)
    return dataclasses.replace(arena, start=start, target=target)


def _choose_wall_start(arena: Map, radius: float, floor: Floor) -> Pose:
    """A Khepera's pose beside a wall, in the largest region if one is found there."""
    scene = arena.scene(radius, 3 * radius, floor=floor)
    worlds = build_worlds(scene, 0)
    places, poses = open_places(scene, worlds, HOME), []
    for key in np.arange(_WALL_STARTS_TRIED, dtype=np.uint64):
        poses.append(khepera.random_start(scene, worlds, HOME, True, key))
        if math.isnan(poses[-1][0]):
            raise ValueError("the map has no start, and no room for one beside a wall")
        if np.square(places - poses[-1][:2]).sum(axis=1).min() < radius**2:
            return poses[-1]
    return poses[0]


def _check_fit(
    scene: Scene, worlds: Worlds, world: int, name: str, place: tuple[float, ...], units: str
) -> None:
    if not robot_fits(scene, worlds, world, place[0], place[1]):
        raise ValueError(
            f"the robot, {2 * scene.radius:g} across, does not fit at the {name} "
            f"{_show(place)}: it is in or against a wall or an obstacle, or outside the arena "
            f"({units})"
        )


def known_points(points: Any) -> Array:
    """[point, xy], without repeats and without those that are NaN."""
    return np.array([*{(x, y) for x, y in points if not math.isnan(x)}], float).reshape(-1, 2)


def _slack(config: WorldConfig) -> float:
    """How far obstacles can be from their original places, if that is near. Otherwise 0."""
    bounded = config.layout is not None and not config.drift_every
    return 1.01 * config.displacement if bounded and config.displacement < config.reach else 0.0


def _is_field(config: WorldConfig) -> bool:
    return isinstance(config.map, str) and config.map == "field"


def _coverage(config: WorldConfig) -> float:
    if config.coverage is None:
        return FIELD_COVERAGE if _is_field(config) else 0.0
    return config.coverage


def _walled_off(start: tuple[float, ...], target: tuple[float, ...], units: str) -> ValueError:
    return ValueError(
        f"the target {_show(target)} is walled off from the start {_show(start)}: "
        f"no gap on the way is wide enough for the robot ({units})"
    )


def _show(place: tuple[float, ...]) -> str:
    return f"({place[0]:g}, {place[1]:g})"
