"""Owns the arrays of a simulation and calls its kernels. Each API is an adapter over this."""

import contextlib
import dataclasses
import math
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gym_robust_nav.envs.config import WorldConfig
from gym_robust_nav.envs.stage import Course, Stage
from gym_robust_nav.fault_tables import no_faults, pack_faults, with_faults
from gym_robust_nav.faults import Faults
from gym_robust_nav.jit import Array, bind
from gym_robust_nav.maps import Map
from gym_robust_nav.maps.base import read_pose
from gym_robust_nav.settings import whole_number
from gym_robust_nav.sim.faults import NEVER
from gym_robust_nav.sim.frozen import Frozen
from gym_robust_nav.sim.patches import new_patches
from gym_robust_nav.sim.resetting import VARIANTS_TRIED, draw_worlds, start_lanes
from gym_robust_nav.sim.scene import DRAFT, HOME
from gym_robust_nav.sim.simd.squads import Member, column
from gym_robust_nav.sim.simd.vectors import WIDTH
from gym_robust_nav.sim.state import LANE, TRAIL_POINTS, Pose, State, new_robots
from gym_robust_nav.sim.stepping import Results, check_actions
from gym_robust_nav.threads import MAX_THREADS, run_threads

MAX_LANES = 1 << 20
_LANES_A_THREAD = 1_024  # fewer are stepped sooner than a thread wakes
_RESETS_A_THREAD = 16  # likewise
_NO_SEED = -2  # as a lane's episode number


def read_limit(name: str, steps: int | None) -> int:
    """None and -1 mean no limit."""
    return NEVER if steps in (None, -1) else whole_number(name, steps, 1, NEVER)


class Simulation:
    """Lanes of one task. Lanes that reach their end rest until they are reset."""

    def __init__(
        self,
        config: WorldConfig,
        lanes: int = 1,
        *,
        robots: int = 1,
        step_limit: int | None = None,
        threads: int = 1,
        trails: bool = False,
    ) -> None:
        lanes = whole_number("num_envs", lanes, 1, MAX_LANES)
        limit = read_limit("max_episode_steps", step_limit)
        self.config = config
        self.threads = min(
            whole_number("threads", threads, 1, MAX_THREADS), max(1, lanes // _LANES_A_THREAD)
        )
        self.stage = Stage(config, lanes)
        self.size = lanes * robots  # how many robots there are in all
        space = config.observation_space()
        self.observation_shape = (self.size, *space.shape)
        self.action_shape = (self.size, *(config.action_space().shape or ()))
        self._state = State(
            config.rules(self.stage.map.size),
            config.displacement,
            config.drift_every,
            limit,
            robots,
            self.stage.scene,
            self.stage.worlds,
            np.zeros(lanes, LANE),
            new_robots(self.size),
            new_patches(self.size, config.patch_blocks) if config.patch_blocks else None,
            no_faults(self.size, space.low, space.high),
            np.zeros((lanes, 2 * robots, 2)),
            np.zeros((self.size, TRAIL_POINTS if trails else 0, 2), np.float32),
        )
        self.frozen = Frozen(self._state)
        self.state.lanes["episode"] = _NO_SEED
        self.state.lanes["moved"] = self.stage.moved_by(config.disturbance)
        self.set_faults(slice(None), config.faults)
        self._bound: dict[Any, Any] = {}

    @property
    def state(self) -> State:
        return self._state

    @state.setter
    def state(self, state: State) -> None:
        self._state = state
        self.frozen.replace(state)

    def reset(
        self,
        observations: Array,
        lanes: Array | None = None,
        seeds: Sequence[int | None] | Array | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        """Begin an episode in some lanes (all by default), and write their rows of `observations`.

        `seeds` has a 64-bit seed for each of those lanes, or None to go on to its next episode.
        If anything is wrong, nothing changes.
        """
        lanes = np.arange(len(self.state.lanes)) if lanes is None else lanes
        options = options or {}
        if not isinstance(options, Mapping):
            raise ValueError(f"options must be a dict, not {options!r}")
        pose = options.get("pose")
        course = self.stage.course if pose is None else self.stage.plan(read_pose("pose", pose))
        with self.undone_on_error(lanes):
            self.apply_options(lanes, options)
            self.count_episodes(lanes, seeds)
            self.draw_worlds(lanes, course)
            if pose is not None:
                for world in np.unique(self.state.lanes["world"][lanes]).tolist():
                    self.stage.check(course, world)
            self._start(lanes, course, observations)

    def start_episodes(self, observations: Array, lanes: Array) -> None:
        """Begin the episodes that the lanes' seeds and counts stand at."""
        self.draw_worlds(lanes, self.stage.course)
        self._start(lanes, self.stage.course, observations)

    def converted(self, given: Any) -> Array:
        """A batch of actions as the kernels take it. Its values are not checked."""
        actions: Array = given
        dtype = self.config.action_dtype
        if type(given) is not np.ndarray or given.dtype != dtype:
            try:
                actions = self.config.to_actions(given)
            except (TypeError, ValueError, OverflowError) as error:
                rule = self.config.action_rule()
                raise ValueError(f"each action must be {rule}: {error}") from None
        if actions.shape != self.action_shape:
            raise ValueError(
                f"actions must have the shape {self.action_shape}, not {actions.shape}"
            )
        is_ready = actions.dtype == dtype and actions.flags.carray
        return actions if is_ready else np.array(actions, dtype, order="C")

    def check(self, given: Any) -> None:
        """Raise an error that names the lane whose action is invalid, if there is one."""
        actions = self.converted(given)
        lane = self.bound(check_actions, self.frozen, actions)(self.frozen, actions)
        if lane >= 0:
            rule, action = self.config.action_rule(), np.asarray(given)[lane].tolist()
            raise ValueError(f"the action of lane {lane} must be {rule}, not {action}")

    def new_observations(self) -> Array:
        return np.empty(self.observation_shape, np.float32)

    def new_results(self) -> Results:
        size, empty = self.size, np.empty
        return Results(
            self.new_observations(),
            empty(size),
            empty(size, "?"),
            empty(size, "?"),
            empty(size, "?"),
        )

    def bound(self, function: Any, *arguments: Any) -> Any:
        """A kernel's machine code for this simulation's types, which never change."""
        if function not in self._bound:
            self._bound[function] = bind(function, *arguments)
        return self._bound[function]

    def each(self, field: str) -> Array:
        """A copy of a field of `ROBOT`, with one entry a robot."""
        return column(self.state.robots, field, self.size)

    def pose(self, index: int) -> Pose:
        robot = Member(self.state.robots, index)
        return float(robot["x"]), float(robot["y"]), math.atan2(robot["sin"], robot["cos"])

    def world(self, lane: int) -> Map:
        return self.stage.variant(self.state.lanes["world"][lane])

    @property
    def started(self) -> bool:
        """Whether every lane has been reset."""
        return bool((self.state.lanes["episode"] != _NO_SEED).all())

    def set_faults(self, robots: Any, faults: Faults) -> None:
        """Replace the faults of the indexed robots, from their next reset on."""
        rows = pack_faults(faults, self.state.faults.bounds, self.config.has_wheels)
        self.state = self.state._replace(faults=with_faults(self.state.faults, robots, rows))

    def apply_options(self, lanes: Array, options: Mapping[str, Any]) -> None:
        """The reset options that last until they are replaced."""
        if "disturbance" in options:
            checked = dataclasses.replace(self.config, disturbance=options["disturbance"])
            self.state.lanes["moved"][lanes] = self.stage.moved_by(checked.disturbance)
        if "faults" in options:
            self.set_faults(lanes, options["faults"])

    def count_episodes(self, lanes: Array, seeds: Sequence[int | None] | Array | None) -> None:
        seed, episode = self.state.lanes["seed"], self.state.lanes["episode"]
        for i, lane in enumerate(lanes.tolist()):
            if seeds is not None and seeds[i] is not None:
                seed[lane], episode[lane] = seeds[i], 0
            elif episode[lane] == _NO_SEED:
                seed[lane], episode[lane] = secrets.randbits(64), 0
            else:
                episode[lane] += 1

    def draw_worlds(self, lanes: Array, course: Course) -> None:
        draw = self.bound(draw_worlds, self.frozen, lanes, HOME, course.spared, course.trip)

        def vary_home(share: Array, thread: int) -> bool:
            trip = course.trip.for_another_thread() if thread and course.trip else course.trip
            return bool(draw(self.frozen, share, HOME, course.spared, trip))

        if self.config.layout is not None:
            found = self._in_threads(lanes, vary_home)
        else:
            found = True
            for lane in lanes.reshape(-1, 1):
                record = self.state.lanes[lane[0]]
                # Episodes count down from -1, so that no seed repeats a numbered layout.
                self.stage.lay_out(course.spared, int(record["seed"]), -1 - int(record["episode"]))
                found = found and draw(self.frozen, lane, DRAFT, course.spared, course.trip)
        if not found:
            raise ValueError(
                f"none of {VARIANTS_TRIED:,} variants had room for the obstacles to move and left "
                "a way to the target: lower disturbance or displacement, or move the start"
            )

    @contextlib.contextmanager
    def undone_on_error(self, lanes: Array) -> Iterator[None]:
        state = self.state
        worlds = state.lanes["world"][lanes]
        worlds = worlds[worlds != HOME]
        records = state.lanes, state.robots, state.faults.drawn, state.faults.memory
        parts: list[tuple[Array, Any]] = [
            *((array.reshape(-1).view(np.uint8), ...) for array in records),  # bytes copy faster
            *((array, worlds[worlds < len(array)]) for array in state.worlds if len(worlds)),
        ]
        saved = [array[part].copy() for array, part in parts]
        try:
            yield
        except ValueError:
            self.state = state
            for (array, part), before in zip(parts, saved, strict=True):
                array[part] = before
            raise

    def _in_threads(self, lanes: Array, work: Callable[[Array, int], bool]) -> bool:
        """Whether `work(share, thread)` succeeds for all shares. None splits a squad."""
        threads = min(self.threads, len(lanes) // _RESETS_A_THREAD)
        if threads < 2:
            return work(lanes, 0)
        owners = (lanes // WIDTH * threads) // (len(self.state.lanes) // WIDTH + 1)
        succeeded: list[bool] = []
        run_threads(threads, lambda i: succeeded.append(work(lanes[owners == i], i)))
        return all(succeeded)

    def _start(self, lanes: Array, course: Course, observations: Array) -> None:
        state, start = self.frozen, course.start
        begin = self.bound(start_lanes, state, lanes, start, observations)
        if not self._in_threads(lanes, lambda share, _: begin(state, share, start, observations)):
            raise ValueError(
                'the map has no room for the robot to start: try start="anywhere" or a larger scale'
            )

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_bound": {}}
