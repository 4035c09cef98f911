"""Applies faults from outside an env. All three wrappers are adapters over this."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gym_robust_nav import rng
from gym_robust_nav._native import Array, brief_kernel
from gym_robust_nav._native.packed import Bound, Packed, Repacking, count_packed, unpack
from gym_robust_nav._native.records import BATCH
from gym_robust_nav.faults import Faults
from gym_robust_nav.faults.base import Channels, Signal
from gym_robust_nav.faults.injector import Injector, channels_of
from gym_robust_nav.faults.kernels import INACTIVE, FaultTable, apply_faults, draw_faults
from gym_robust_nav.task import Task

OBSERVATION, ACTION = int(Signal.OBSERVATION), int(Signal.ACTION)
_EPISODE = np.dtype([("seed", "u8"), ("number", "i8")])  # It counts the resets since that seed.
_ROW_KEYS = -100  # No other draw from a fault's key has a counter below this.


class _Job(NamedTuple):
    faults: FaultTable  # It takes each row for a robot: row 0 of every env, then row 1, and so on.
    episodes: Array  # _EPISODE [env]
    steps: Array  # int64 [env]: the number of its next observation
    rows: int


class Breaker(Repacking):
    """The faults of some envs, and how far into which episode each env is.

    A sensor is an index on the last axis of an observation. The other axes make *rows*, such as
    the frames of a stack. `task` is that of the env, if it is one of ours.
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        faults: Faults,
        envs: int = 1,
        task: Any = None,
        fault_info: bool = False,
    ) -> None:
        self._space, self._action_space = observation_space, action_space
        self.has_sensors = isinstance(observation_space, spaces.Box)
        if fault_info and not self.has_sensors:
            raise ValueError(f"fault_info needs a Box observation, not {observation_space}")
        shape: tuple[int, ...] = (observation_space.shape or (1,)) if self.has_sensors else (0,)
        self._rows, self._sensors, self._envs = math.prod(shape[:-1]), shape[-1], np.arange(envs)
        self._channels = _channels_by_signal(observation_space, action_space, task)
        self._injector = Injector(envs * self._rows, self._channels)
        self._injector = self._injector.with_faults(slice(None), faults)
        self.changes_actions = self._injector.acts_on(Signal.ACTION)
        self._episodes, self._steps = np.zeros(envs, _EPISODE), np.zeros(envs, np.int64)
        self._episodes["seed"] = np.random.default_rng().integers(2**63, size=envs)
        self._shape = (envs, *observation_space.shape) if self.has_sensors else None
        self._is_plain = len(self._shape or ()) == 2 and observation_space.dtype == np.float32

    def restart(self, envs: Any = None, seeds: Sequence[int | None] = (), rank: int = 0) -> None:
        """Begin some envs' next episodes, or the first of a seed where `seeds[env]` has one.

        `rank` picks the random streams of one among the robots that share a world.
        """
        envs = self._envs if envs is None else envs
        self._episodes["number"][envs] += 1
        for env in envs.tolist() if seeds else ():
            if seeds[env] is not None:
                self._episodes[env] = seeds[env], 0
        self.redraw(rank, envs)

    def redraw(self, rank: int, envs: Any = None) -> None:
        """Go back to step 0 of the same episodes, with the faults of another rank."""
        _draw(self._job, self._envs if envs is None else envs, rank)

    @property
    def has_stepped(self) -> bool:
        """Whether an env has gone past its episode's first observation."""
        return bool((self._steps > 1).any())

    def drawn(self, env: int) -> list[dict[str, Any]]:
        return self._injector.drawn(env)

    def corrupt(self, observations: Any, due: Array | None = None) -> Any:
        """A faulty copy of every env's next observation. With the bools `due`, only those count."""
        steps = self._steps if due is None else np.where(due, self._steps, INACTIVE)
        if not self.has_sensors:
            self._apply(OBSERVATION, steps, np.zeros((1, len(steps), 0), np.float32))
        elif np.shape(observations) != self._shape:
            raise ValueError(
                f"the env's space has {self._sensors} sensors, in the shape {self._space.shape}, "
                f"but it returned an observation of the shape {np.shape(observations)[1:]}"
            )
        elif self._is_plain:
            observations = np.array(observations, np.float32, order="C")
            self._apply(OBSERVATION, steps, observations[None])
        else:
            given = np.asarray(observations, self._space.dtype)
            observations = self._changed(OBSERVATION, steps, given, self._space, self._rows)
        if due is not None:
            self._steps[due] = steps[due]
        return observations

    def corrupt_one(self, observation: Any) -> Any:
        return self.corrupt(np.asarray(observation)[None] if self.has_sensors else [observation])[0]

    def fault_info(self, true: Any, broken: Array, info: dict[str, Any]) -> dict[str, Array]:
        """The ground truth about the latest observations, added to any that `info` has."""
        true, rows = np.array(true, broken.dtype), (len(self._envs), self._rows, self._sensors)
        changed = ((broken != true) & ~np.isnan(true)).reshape(rows).swapaxes(0, 1)
        steps = np.tile(self._steps - 1, self._rows)
        faulty = self._injector.faulty(steps, changed.reshape(-1, self._sensors))
        faulty = faulty.reshape(changed.shape).swapaxes(0, 1).reshape(true.shape)
        if "faulty" in info and np.shape(info.get("true_observation", ())) == true.shape:
            faulty, true = faulty | info["faulty"], np.array(info["true_observation"])
        return {"faulty": faulty, "true_observation": true}

    def commands(self, actions: Sequence[Any] | Array) -> Any:
        """The actions that take effect in each env's next step, given those that were chosen."""
        space, channels = self._action_space, self._channels[Signal.ACTION]
        is_nested = not isinstance(space, spaces.Box | spaces.Discrete)
        flat: Any = spaces.flatten_space(space) if is_nested else space
        given = np.asarray([spaces.flatten(space, a) for a in actions] if is_nested else actions)
        # The env would see a bad action only later, when it is too late to refuse it.
        if given.shape != (len(self._envs), *flat.shape) or given.dtype.kind not in "iubf":
            raise ValueError(f"each action must be in {space}, but they are {actions!r}")
        valid = np.isfinite(given)
        if isinstance(space, spaces.Discrete):
            valid &= (channels.low <= given) & (given <= channels.high) & (given % 1 == 0)
        if not valid.all():
            env = int(np.argwhere(~valid)[0, 0])
            owner = f" of lane {env}" if len(given) > 1 else ""
            raise ValueError(f"the action{owner} must be in {space}, not {given[env].tolist()}")
        if given.dtype.kind != "f" or flat.dtype.kind != "f":
            given = given.astype(flat.dtype)
        late = self._changed(ACTION, self._steps, given, flat, 1)
        return [spaces.unflatten(space, each) for each in late] if is_nested else late

    def _changed(self, signal: int, steps: Array, given: Array, space: Any, rows: int) -> Array:
        """Faults work in float32, so the values that they leave alone are taken from `given`."""
        with np.errstate(over="ignore"):
            before = given.astype(np.float32)
        values = before.reshape(len(given), rows, -1).swapaxes(0, 1).copy()
        self._apply(signal, steps, values)
        after = values.swapaxes(0, 1).reshape(given.shape)
        changed, result = after != before, given.copy()
        if rows > 1:  # The rows' bounds may differ.
            after = after.clip(space.low, space.high)
        result[changed] = after[changed] if given.dtype.kind == "f" else np.rint(after[changed])
        return result

    @functools.cached_property
    def _job(self) -> Packed:
        return Packed([_Job(self._injector.table, self._episodes, self._steps, self._rows)])

    @functools.cached_property
    def _apply(self) -> Callable[[int, Array, Array], None]:
        like = OBSERVATION, self._steps, np.zeros((0, 0, 0), np.float32)
        return Bound(_apply, [self._job], *like).unchecked


def _channels_by_signal(observations: Any, actions: Any, task: Any) -> dict[Signal, Channels]:
    channels, is_ours = {}, isinstance(task, Task)
    if isinstance(observations, spaces.Box):
        count, every = (observations.shape or (1,))[-1], channels_of(observations)
        low, high = every.low.reshape(-1, count).min(0), every.high.reshape(-1, count).max(0)
        is_same = is_ours and task.observation_space().shape == (count,)
        sensors = task.sensors() if is_same else range(count)
        channels[Signal.OBSERVATION] = Channels(low, high, np.clip(0, low, high), sensors)
    if isinstance(actions, spaces.Box | spaces.Discrete):
        idle = task.idle_action if is_ours and task.action_space() == actions else None
        channels[Signal.ACTION] = channels_of(actions, idle)
    elif _is_flattenable(actions):
        flat = channels_of(spaces.flatten_space(actions))
        channels[Signal.ACTION] = flat._replace(idle=np.full_like(flat.idle, np.nan))
    return channels


def _is_flattenable(space: spaces.Space[Any]) -> bool:
    try:
        return space.is_np_flattenable
    except NotImplementedError:  # A user's own space need not say.
        return False


@brief_kernel
def _draw(packed: Packed, envs: Array, rank: int) -> None:
    """The rows of an env have the same faults, but each has its own noise."""
    job = unpack(packed, 0)
    for env in envs:
        episode, job.steps[env] = job.episodes[env], 0
        key = rng.stream_key(episode.seed, episode.number, rng.FAULTS, rank)
        for row in range(job.rows):
            robot = row * len(job.steps) + env
            draw_faults(job.faults, robot, key)
            for index in range(count_packed(job.faults.groups) if row else 0):
                drawn = unpack(job.faults.groups, index)[0].drawn[robot]
                drawn.key = rng.draw(drawn.key, _ROW_KEYS - row)


@brief_kernel
def _apply(packed: Packed, signal: int, steps: Array, values: Array) -> None:
    """Change the values [row, env, channel]. An observation ends a step, so it is counted."""
    faults = unpack(packed, 0).faults
    for row in range(len(values)):
        for at in range(0, len(steps), BATCH):
            batch = values[row, at : at + BATCH]
            apply_faults(faults, signal, row * len(steps) + at, steps[at:], batch)
    for env in range(len(steps) if signal == OBSERVATION else 0):
        steps[env] += 1
