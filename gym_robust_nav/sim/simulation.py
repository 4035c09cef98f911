"""Owns the arrays of a simulation and calls its kernels. Each interface is an adapter over this."""

import contextlib
import dataclasses
import functools
import math
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav._native.packed import Bound, Packed, Repacking
from gym_robust_nav._native.records import BATCH, RecordView, column
from gym_robust_nav.faults import Faults
from gym_robust_nav.faults.base import NEVER
from gym_robust_nav.faults.injector import Injector
from gym_robust_nav.geometry.robots import Pose
from gym_robust_nav.geometry.scene import FIRST_ENV, HOME
from gym_robust_nav.geometry.world import World
from gym_robust_nav.maps import Map
from gym_robust_nav.maps.generated import added_capsules, as_shapes
from gym_robust_nav.settings import whole_number
from gym_robust_nav.sim import drivers
from gym_robust_nav.sim.actions import ActionFormat
from gym_robust_nav.sim.assembly import channels_by_signal, new_arrays, new_state
from gym_robust_nav.sim.reset import SUCCEEDED, WHOLE_ENV, Setup
from gym_robust_nav.sim.scenario import Scenario
from gym_robust_nav.sim.snapshot import Snapshot
from gym_robust_nav.sim.starts import bind_reset, explain_failure, plan_starts
from gym_robust_nav.sim.state import FIRST_INFO, Physics, Results, State
from gym_robust_nav.sim.step import move_robots, sense_robots
from gym_robust_nav.sim.work_stealing import DONE, STEPPING, TOTALS, new_counters
from gym_robust_nav.task import Task
from gym_robust_nav.threads import MAX_THREADS, available_cores, run_threads, start_workers

MAX_ENVS = 1 << 20
_ENVS_A_THREAD = 1_024  # Fewer are stepped sooner than a thread wakes.
_RESETS_A_THREAD = 16
_NO_SEED = -2  # This stands in place of an env's episode number.
_NAP = 1e-4  # It is in seconds.


def read_limit(name: str, steps: int | None) -> int:
    """None and -1 mean no limit."""
    return NEVER if steps in (None, -1) else whole_number(name, steps, 1, NEVER)


class Simulation(Repacking):
    """Envs of one task. One that is done waits for a reset, unless `autoreset` gives it one."""

    def __init__(
        self,
        task: Task,
        envs: int = 1,
        *,
        robots: int = 1,
        step_limit: int | None = None,
        threads: int = 1,
        trails: bool = False,
        fault_info: bool = False,
        autoreset: bool = False,
    ) -> None:
        envs = whole_number("num_envs", envs, 1, MAX_ENVS)
        self._step_limit = read_limit("max_episode_steps", step_limit)
        threads = whole_number("threads", threads, 1, MAX_THREADS)
        self.task, self.size, self._autoreset = task, envs * robots, autoreset
        self.threads = min(threads, max(1, envs // _ENVS_A_THREAD))
        self.scenarios = [Scenario(task, source, envs, robots) for source in task.maps]
        self.action_format = ActionFormat(task.action_space(), self.size)
        self.observation_shape = (self.size, *task.observation_space().shape)
        self._arrays = new_arrays(task, envs, robots, self.action_format, trails, fault_info)
        self.envs, self.robots = self._arrays.envs, self._arrays.robots
        self.envs["episode"] = _NO_SEED
        self.actions, self.latest = self.action_format.new_batch(), self.new_results()
        self._counters = new_counters(min(self.threads, available_cores()))
        self.injector = Injector(self.size, channels_by_signal(task))
        self.apply_options(slice(None), {"disturbance": task.disturbance, "faults": task.faults})

    @property
    def state(self) -> State:
        """It cannot be replaced, because the kernels were compiled for its types."""
        return self._state

    @property
    def step_limit(self) -> int:
        return self._step_limit

    @step_limit.setter
    def step_limit(self, steps: int | None) -> None:
        self._step_limit = read_limit("max_episode_steps", steps)
        self.repack()

    @property
    def started(self) -> bool:
        """Whether every env has been reset."""
        return bool((self.envs["episode"] != _NO_SEED).all())

    # Resets.

    def reset(
        self,
        observations: Array,
        envs: Array | None = None,
        seeds: Sequence[int | None] | Array | None = None,
        options: Mapping[str, Any] | None = None,
        names: Sequence[str] = (),
    ) -> None:
        """Begin an episode in some envs (all by default), and write their rows of `observations`.

        `seeds` has a 64-bit seed for each of those envs, or None to go on to its next episode.
        With the robots' `names`, the options "pose" and "target" are dicts by name. If anything is
        wrong, nothing changes.
        """
        envs, options = np.arange(len(self.envs)) if envs is None else envs, options or {}
        setups = plan_starts(self.scenarios, options, names)
        with self.undone_on_error(envs):
            self.apply_options(envs, options)
            self.count_episodes(envs, seeds)
            self.start_episodes(observations, envs, setups, names)

    def restart(self, observations: Array, envs: Array) -> None:
        """Go on to the next episode of envs that are done. After an error, some may still be."""
        np.add.at(self.envs["episode"], envs, 1)
        self.start_episodes(observations, envs)
        self.latest.observations[envs] = observations.take(envs, 0)

    def restart_robot(self, observations: Array, robot: int, rank: int) -> bool:
        """Start one robot of a crowd again in the same world, with the random streams of `rank`."""
        _, outcome = self._reset_envs(0, np.zeros(1, int), robot, rank, observations)
        return bool(outcome == SUCCEEDED)

    def start_episodes(
        self,
        observations: Array,
        envs: Array,
        setups: list[Setup] | None = None,
        names: Sequence[str] = (),
    ) -> None:
        """Begin the episodes that some envs' seeds and counts stand at."""
        reset = (
            self._bind_reset(self.physics_for(self.state, setups)) if setups else self._reset_envs
        )
        threads, outcomes = max(1, min(self.threads, len(envs) // _RESETS_A_THREAD)), []
        owners = envs // BATCH * threads // (len(self.envs) // BATCH + 1) if threads > 1 else None

        def work(thread: int) -> None:
            share = envs if owners is None else envs[owners == thread]
            outcomes.append(reset(thread, share, WHOLE_ENV, 0, observations))

        run_threads(threads, work)
        env, outcome = max(outcomes)
        if outcome != SUCCEEDED:
            record, scenario = self.envs[env], self.scenario(env)
            setup = setups[record["map"]] if setups else scenario.setup
            explain_failure(scenario, setup, record, outcome, names)
        if setups:  # The kernel trusts that given places are free.
            for which, variant in {*self.envs[["map", "variant"]][envs].tolist()}:
                self.scenarios[which].check(setups[which], variant, names)

    def apply_options(self, envs: Any, options: Mapping[str, Any]) -> None:
        """Take the reset options that last until they are replaced."""
        if "disturbance" in options:
            share = dataclasses.replace(self.task, disturbance=options["disturbance"]).disturbance
            for scenario in self.scenarios:
                scenario.check_disturbance(share)
            self.envs["disturbance"][envs] = math.nan if share is None else share
        if "faults" in options:
            self.set_faults(envs, options["faults"])

    def set_faults(self, robots: Any, faults: Faults) -> None:
        """Replace the faults of the indexed robots, which must be reset next."""
        self.injector = self.injector.with_faults(robots, faults)
        self.repack()

    def count_episodes(self, envs: Array, seeds: Sequence[int | None] | Array | None) -> None:
        seed, episode = self.envs["seed"], self.envs["episode"]
        for i, env in enumerate(envs.tolist()):
            if seeds is not None and seeds[i] is not None:
                seed[env], episode[env] = seeds[i], 0
            elif episode[env] == _NO_SEED:
                seed[env], episode[env] = secrets.randbits(64), 0
            else:
                episode[env] += 1

    @contextlib.contextmanager
    def undone_on_error(self, envs: Array) -> Iterator[None]:
        injector = self.injector
        snapshot = Snapshot(self._arrays, self.scenarios, injector, envs)
        try:
            yield
        except ValueError:
            snapshot.restore()
            if self.injector is not injector:
                self.injector = injector
                self.repack()
            raise

    # Steps.

    def step(self, actions: Any) -> tuple[Results, int]:
        """Step envs of one robot each. Without `autoreset`, it also says how many are done."""
        step, workers, last = self._step_envs, self._workers, self._counters
        results, counters = self.new_results(), np.zeros(last.shape, np.int64)
        arguments = self.action_format.convert(actions), results, counters, last
        if workers:
            start_workers(functools.partial(step, *arguments), workers)
        done, self._counters = step(*arguments, 0), counters
        if done == drivers.REFUSED:
            env = self.action_format.first_invalid(arguments[0])
            rule, action = self.action_format.rule, np.asarray(actions)[env].tolist()
            raise ValueError(f"the action of lane {env} must be {rule}, not {action}")
        if done == drivers.UNFINISHED:
            while counters[TOTALS, STEPPING] < len(self.robots):
                time.sleep(_NAP)
            done = int(counters[TOTALS, DONE])
        if done and self._autoreset:  # A reset has failed, and this says why.
            self.restart(results.observations, np.flatnonzero(~self.each("active")))
        return results, done

    @functools.cached_property
    def single(self) -> tuple[Callable[[], tuple[float, int]], Any, Any, Array]:
        """A lone robot's step, where it reads the action, and where it writes the observation."""
        step = Bound(drivers.step_single, [self._job]).unchecked
        numbers, [place] = self.action_format.inlet(self.actions)
        return step, numbers, place, self.latest.observations[0]

    @functools.cached_property
    def crowd(self) -> tuple[Callable[[], int], Any, list[Any]]:
        """The step of one env's robots, and where it reads their actions. It writes `latest`."""
        step = Bound(drivers.step_crowd, [self._job]).unchecked
        return step, *self.action_format.inlet(self.actions)

    @functools.cached_property
    def flags(self) -> Array:
        """A view [batch, robot] of the robots' flags, which is quicker to read than `each`."""
        return self.robots["flags"][:, : self.size]

    def new_observations(self) -> Array:
        return np.empty(self.observation_shape, np.float32)

    def new_results(self) -> Results:
        flags = np.empty((FIRST_INFO + len(self.task.info_keys), self.size), bool)
        return Results(np.empty(self.observation_shape, np.float32), np.empty(self.size), flags)

    # What there is to see.

    def each(self, field: str) -> Array:
        """A copy of one of the robots' fields."""
        return column(self.robots, field, self.size)

    def robot(self, index: int) -> Any:
        return RecordView(self.robots, index)

    def robots_of(self, env: int) -> range:
        count = self.size // len(self.envs)
        return range(env * count, (env + 1) * count)

    def poses(self) -> Array:
        """[robot, (x, y, heading)], in the coordinates that users give."""
        headings = np.arctan2(self.each("sin"), self.each("cos"))
        return self._to_user(np.stack([self.each("x"), self.each("y"), headings], axis=1))

    def pose(self, index: int) -> Pose:
        robot = self.robot(index)
        pose = robot.x, robot.y, math.atan2(robot.sin, robot.cos)
        x, y, heading = self.scenarios[robot.map].to_user(pose).tolist()
        return x, y, heading

    def targets(self) -> Array:
        """[robot, (x, y)], likewise."""
        return self._to_user(np.stack([self.each("target_x"), self.each("target_y")], axis=1))

    def scenario(self, env: int = 0) -> Scenario:
        """The one that an env is in now."""
        return self.scenarios[int(self.envs["map"][env])]

    def world(self, env: int) -> Map:
        """An env's variant of its map as it stands now, with the shapes that its task has added."""
        world = self.geometry(env)
        arena = self.scenario(env).map.with_offsets(world.variants.offsets[world.variant])
        fixed, moving = map(as_shapes, added_capsules(world))
        walls, obstacles = [*arena.walls, *fixed], [*arena.obstacles, *moving]
        return dataclasses.replace(arena, walls=walls, obstacles=obstacles)

    def geometry(self, env: int) -> World:
        """The same, as kernels read it."""
        scenario = self.scenario(env)
        return World(scenario.scene, scenario.variants, int(self.envs["variant"][env]))

    def original_offsets(self, env: int) -> Array:
        """Where the obstacles of an env stood before this episode disturbed them."""
        row = FIRST_ENV + len(self.envs) + env if self.task.layout is None else HOME
        return np.asarray(self.scenario(env).variants.offsets[row])

    def fault_info(self, observations: Array) -> dict[str, Array]:
        """The ground truth about the latest observations."""
        truth = self._arrays.true_observations.copy()
        faulty = self.injector.faulty(self.each("steps"), observations != truth)
        return {"faulty": faulty, "true_observation": truth}

    # The kernels, and their packed arguments.

    def physics_for(self, state: State, setups: list[Setup] | None = None) -> Physics:
        """For `self.state` or a variation of it, and for other starts than the usual ones."""
        packed, setups = Packed([state]), setups or [each.setup for each in self.scenarios]
        return Physics(
            state,
            Bound(move_robots, [packed], self.actions, 0, 0),
            Bound(sense_robots, [packed], self.latest.observations, 0, 0),
            bind_reset(state, self.scenarios, setups, self.threads),
        )

    @functools.cached_property
    def physics(self) -> Physics:
        return self.physics_for(self.state)

    @functools.cached_property
    def _state(self) -> State:
        return new_state(self.task, self._arrays, self.scenarios, self.injector, self._step_limit)

    @functools.cached_property
    def _job(self) -> Packed:
        valid = self.action_format.valid
        return Packed(
            [drivers.Job(self.physics, valid, self._autoreset, self.actions, self.latest)]
        )

    @functools.cached_property
    def _workers(self) -> int:
        """More threads than cores would wait in each other's way."""
        return min(self.threads, len(self._counters) - len(new_counters(0))) - 1

    @functools.cached_property
    def _step_envs(self) -> Callable[..., int]:
        like = self.actions, self.latest, self._counters, self._counters, 0
        return Bound(drivers.step_envs, [self._job], *like).unchecked

    @functools.cached_property
    def _reset_envs(self) -> Bound:
        return self._bind_reset(self.physics)

    def _bind_reset(self, physics: Physics) -> Bound:
        return Bound(drivers.reset_envs, [Packed([physics])])

    def _to_user(self, places: Array) -> Array:
        if self.task.uses_frame:
            maps = self.each("map")
            for which in np.unique(maps).tolist():
                places[maps == which] = self.scenarios[which].to_user(places[maps == which])
        return places
