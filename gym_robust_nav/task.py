"""A task: one class that says what a robot is, what it senses, and what it is rewarded for."""

import dataclasses
import importlib
import math
import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, TypeVar

import gymnasium as gym

from gym_robust_nav import rng
from gym_robust_nav._native import Array, Record
from gym_robust_nav._native.functions import named_values
from gym_robust_nav.faults import read_faults
from gym_robust_nav.geometry.rays import Rays
from gym_robust_nav.geometry.robots import Body, Pose
from gym_robust_nav.geometry.scene import Floor
from gym_robust_nav.geometry.world import World, free_place, set_heading
from gym_robust_nav.maps import Map, arenas
from gym_robust_nav.maps.layouts import FIELD_COVERAGE
from gym_robust_nav.maps.shapes import MAX_SIZE
from gym_robust_nav.maps.sources import is_built_in, open_map
from gym_robust_nav.registration import ENTRY_POINT, register_env
from gym_robust_nav.settings import Settings, setting, unregistered

if TYPE_CHECKING:
    from gym_robust_nav.maps.canvas import Canvas

Point = tuple[float, float]
Place = tuple[float, ...]  # It is (x, y), or (x, y, heading).
Params = Any  # It has the task's numeric settings as attributes.
Registered = TypeVar("Registered", bound=type["Task"])

MAP_HELP = (
    "A built-in map's name, a path, a Map, a Map's JSON data, or a list of these to draw from."
)
MAX_MAPS = 1_000


class Scan(NamedTuple):
    """The lengths of one robot's rays."""

    ranges: Array
    without_robots: Array  # They are the same, but as if the robot were alone.


@dataclass(frozen=True, kw_only=True)
class Task(Settings):
    """Its fields are the env's keywords. Its static methods are plain functions of one robot.

    Those are compiled, and called in the order in which they stand here.
    """

    env_id: ClassVar[str]
    step_limit: ClassVar[int] = 1_000
    family: ClassVar[str]  # Tasks that share it can run each other's policies. By default, the id.
    versioned: ClassVar[tuple[str, ...]] = ()  # These keywords' defaults differ within the family.
    robot_fields: ClassVar[Mapping[str, Any]] = {}  # It holds the types of the robot's own state.
    info_keys: ClassVar[tuple[str, ...]] = ("is_success",)
    has_target: ClassVar[bool] = False
    has_wheels: ClassVar[bool] = False  # Its `steer` applies `left_gain` and `right_gain`.
    first_ray: ClassVar[int] = 0  # The first ray's reading has this index in the observation.
    idle_action: ClassVar[int | None] = None  # This `Discrete` action does nothing.
    metres_per_unit: ClassVar[float | None] = None  # It is None where units have no real size.
    uses_frame: ClassVar[bool] = False  # Users' places are in the map's real-world frame.
    usual_disturbance: ClassVar[float] = 0.0
    hops: ClassVar[bool] = False  # Moves are short and straight, and only their ends are tested.
    is_simulated: ClassVar[bool] = True  # Otherwise it only describes an env from elsewhere.
    test_episodes: ClassVar[int] = 200  # `evaluate` runs so many under each condition.
    # The suite "all" means these, and the first is the default.
    usual_suites: ClassVar[tuple[str, ...]] = ("dead-sensors", "faults", "disturbance", "layouts")

    map: Any = setting("field", MAP_HELP)
    scale: float | None = setting(
        None,
        "Units a pixel or cell of an imported map. By default its real size, if the map and the "
        "task have one, and else a size at which the robot fits its corridors.",
        0.001,
        10_000,
    )
    size: tuple[float, float] | None = setting(
        None,
        'The width and height of the "field" map. By default, 60 x 40 robot diameters.',
        1,
        MAX_SIZE,
    )
    floor: Literal["one", "all"] = setting(
        "one",
        'Where random starts and targets lie: on "one" connected floor, or in "all" free space.',
    )
    coverage: float | None = setting(
        None,
        'The share of the floor under generated clutter. By default 0.2 on "field", else 0.',
        0,
        1,
    )
    gap: float | None = setting(
        None,
        "The least distance from clutter to any other solid. By default, 1.1 robot diameters.",
        0,
        MAX_SIZE,
    )
    layout: int | None = setting(
        0, "The seed of the clutter's places. None draws new ones for each episode.", 0, 2**63 - 1
    )
    disturbance: float | None = setting(
        None,
        "The share of the obstacles that each reset moves. By default 0.2 in navigation, and 0 in "
        "other tasks or where nothing can move.",
        0,
        1,
    )
    displacement: float = setting(8.0, "How far a disturbed obstacle moves.", 0, MAX_SIZE)
    drift_every: int | None = setting(
        None, "Disturb the world again, cumulatively, every this many steps.", 1, 10**9
    )
    faults: Any = setting((), "Broken sensors and wheels: a list of faults.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("faults", read_faults(self.faults))
        if not 1 <= len(self.maps) <= MAX_MAPS:
            raise ValueError(f"map must list from 1 to {MAX_MAPS:,} maps, not {len(self.maps):,}")

    # What the robot is.

    def body(self) -> Body:
        raise NotImplementedError

    def rays(self) -> Rays | None:
        return None

    def observation_space(self) -> gym.spaces.Box:
        raise NotImplementedError

    def action_space(self) -> gym.Space[Any]:
        """A `Discrete` space, or a flat `Box`."""
        raise NotImplementedError

    def derived(self) -> dict[str, Any]:
        """Numbers and arrays that `params` should have, beside the numeric settings."""
        return {}

    # What happens in an episode.

    generate: ClassVar[Any] = None
    """`generate(params, world, memory, key)` adds shapes to each episode's world, if it is given.

    If it returns False, it gets another try. `memory` holds the world's own numbers, at first 0.
    """

    @staticmethod
    def begin(params: Params, robot: Record, world: World, key: rng.Key) -> bool:
        """Choose what is NaN of the robot's pose and target. Returns False if there is no room."""
        if math.isnan(robot.x):
            robot.x, robot.y = free_place(world, rng.draw(key, 0))
            set_heading(robot, math.tau * rng.uniform(rng.draw(key, 1)))
        return not math.isnan(robot.x)

    @staticmethod
    def steer(params: Params, robot: Record, action: Any) -> None:
        """Set `robot.advance` and `robot.turn`: the length of this step's arc, and its angle."""
        raise NotImplementedError

    @staticmethod
    def after_move(params: Params, robot: Record) -> None:
        """The robot has moved, or else it is `bumped`. Set `terminated` and `success` here."""

    animate: ClassVar[Any] = None
    """`animate(params, world, memory, places, key)` moves them, given the robots' [robot, xy]."""

    @staticmethod
    def observe(params: Params, robot: Record, scan: Scan, observation: Array) -> None:
        """Fill in the unbroken observation."""
        raise NotImplementedError

    @staticmethod
    def reward(params: Params, robot: Record, observation: Array) -> float:
        raise NotImplementedError

    @staticmethod
    def info(params: Params, robot: Record) -> tuple[bool, ...]:
        """A bool for each of `info_keys`."""
        return (robot.success,)

    # Where it happens.

    def read_map(self, source: Any) -> Map:
        """One of the maps that the keyword `map` names, before the env adds anything to it."""
        if _is_field(source):
            if self.scale is not None:
                raise ValueError('scale applies to imported maps: for "field", give size')
            return arenas.field(self.radius, self.size)
        if self.size is not None:
            raise ValueError('size applies only to the map "field": other maps have their own')
        return open_map(source, self, self.scale)[0]

    def is_built_in(self, source: Any) -> bool:
        """Whether `read_map` needs no file for it."""
        return is_built_in(source)

    def complete_map(self, arena: Map, floor: Floor) -> Map:
        """The map with any start or target that the task needs and that it lacks."""
        return arena

    def places(self, arena: Map) -> tuple[Pose | None, Point | None]:
        """A lone robot's start and target. `begin` chooses those that are None."""
        return arena.start, arena.target if self.has_target else None

    def room_for_shapes(self) -> tuple[int, int]:
        """How many shapes `generate` may add, and how many numbers the world may remember."""
        return 0, 0

    def why_generate_fails(self) -> str | None:
        """What to tell a user if `generate` never makes a world that will do."""
        return None

    def gap_reach(self) -> float:
        """How far from a point `gap` must be exact."""
        return 4 * self.radius

    def neighbour_blocks(self) -> int:
        """A slow robot that hops can keep so many blocks of eight nearby edges to itself."""
        return 0

    # How it is shown.

    def sensors(self) -> range:
        """The values of the observation that a fault means by "all" and "random"."""
        return range(self.observation_space().shape[0])

    def sensor_name(self, index: int) -> str:
        return f"sensor {index}"

    def legend(self) -> dict[str, str]:
        """The meaning, unit and scaling of each value, for whoever wires an export to a robot."""
        space = self.observation_space()
        return {
            f"observation[{i}]": f"{self.sensor_name(i)}, from {low:g} to {high:g}."
            for i, (low, high) in enumerate(zip(space.low, space.high, strict=True))
        } | {"action": f"{self.action_space()}."}

    def draw(self, canvas: "Canvas", world: World, robots: list[Record]) -> None:
        """Add marks to a frame, in the map's coordinates. They lie under the robots."""

    def render_fps(self) -> float:
        """The steps that a window or a video shows in a second."""
        return 50

    def drive(self, keys: Mapping[str, int]) -> Any:
        """The action for `robust-nav play`, or None. `keys` says how long each has been down."""
        raise ValueError(f"{self.env_id} cannot be driven by keyboard: its task has no `drive`")

    # How it is evaluated.

    def metrics(self, usual: list[Any]) -> list[Any]:
        """Each `Metric` of its reports, given the usual ones. The first is the main one."""
        return usual

    def suites(self, usual: dict[str, Any]) -> dict[str, Any]:
        """A `SuiteMaker` for each of its suites, by versioned name, given the usual ones."""
        return usual

    @staticmethod
    def baselines() -> list[type]:
        """The classes of its scripted policies, which commands find by their `name`."""
        return []

    # What follows from the above.

    @property
    def maps(self) -> list[Any]:
        return list(self.map) if isinstance(self.map, list | tuple) else [self.map]

    @property
    def radius(self) -> float:
        return self.body().radius

    @property
    def reach(self) -> float:
        """How far from its centre the robot can touch or sense anything."""
        rays = self.rays()
        return max(rays.reach if rays else 0.0, self.radius)

    def params(self) -> Params:
        types = self.field_types()
        names = (field.name for field in dataclasses.fields(self))
        numbers = {name: getattr(self, name) for name in names if types[name] in (bool, int, float)}
        return named_values(numbers | self.derived())

    def coverage_of(self, source: Any) -> float:
        usual = FIELD_COVERAGE if _is_field(source) else 0.0
        return usual if self.coverage is None else self.coverage

    def has_clutter(self) -> bool:
        return all(self.coverage_of(source) for source in self.maps)

    def can_move(self) -> bool:
        """Whether every map has obstacles for a disturbance to move."""
        return all(self.coverage_of(each) or self.read_map(each).obstacles for each in self.maps)


def register_task(task: Registered) -> Registered:
    """A decorator that makes a task known by its `env_id`, to Gymnasium and to this package."""
    if not isinstance(vars(task).get("env_id"), str):
        raise ValueError(f'{task.__name__} needs an id of its own, such as env_id = "Mine-v0"')
    if "__annotations__" in vars(task) and "__dataclass_fields__" not in vars(task):
        dataclass(frozen=True, kw_only=True)(task)
    for name in "body", "observation_space", "action_space", "steer", "observe", "reward":
        if getattr(task, name) is getattr(Task, name):
            raise ValueError(f"{task.__name__} needs the method {name}")
    task.family = getattr(task, "family", task.env_id)
    register_env(task.env_id, task, task.step_limit)
    return task


def task_class(given: str | type[Task]) -> type[Task]:
    """The task that an env's spec names."""
    return pkgutil.resolve_name(given) if isinstance(given, str) else given


class _Tasks(Mapping[str, type[Task]]):
    """The registered tasks by id. Looking one up never imports a user's module."""

    def __getitem__(self, env_id: str) -> type[Task]:
        spec = gym.registry[env_id]
        if spec.entry_point != ENTRY_POINT or spec.additional_wrappers or len(spec.kwargs) != 1:
            raise KeyError(env_id)
        return task_class(spec.kwargs["task"])

    def __iter__(self) -> Iterator[str]:
        return (env_id for env_id in list(gym.registry) if env_id in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


TASKS = _Tasks()


def find_task(env_id: str) -> type[Task]:
    """For an id that a user has typed. As in Gymnasium, "module:ID" imports the module first."""
    module, _, name = env_id.rpartition(":")
    try:
        if module:
            importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ValueError(f"{env_id} cannot be loaded: {error}") from None
    if name not in TASKS:
        raise ValueError(unregistered("env_id", name, list(TASKS)))
    return TASKS[name]


def bare_id(env_id: str) -> str:
    """Gymnasium also knows the project's envs as "gym_robust_nav:ID"."""
    return env_id.removeprefix("gym_robust_nav:")


def _is_field(source: Any) -> bool:
    return isinstance(source, str) and source == "field"
