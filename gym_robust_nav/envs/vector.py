"""The native vector environments that `gym.make_vec` returns."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gym_robust_nav._native import Array
from gym_robust_nav.envs.keywords import Fixed, check_options, plain_spec, read_task
from gym_robust_nav.envs.viewer import METADATA, Viewer, metadata_of
from gym_robust_nav.seeds import lane_seeds, reset_seed
from gym_robust_nav.settings import unknown_name
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.sim.state import FIRST_INFO, TERMINATED, TRUNCATED
from gym_robust_nav.task import Task


class RobotVectorEnv(VectorEnv[Array, Any, Array]):
    """Many lanes of one task, stepped in one compiled call."""

    metadata = METADATA
    viewer = Viewer(None)  # Gymnasium 1.2 closes an env even if its constructor failed
    task = Fixed[Task]()
    autoreset_mode = Fixed[AutoresetMode]()
    render_mode: Any = Fixed()
    _task: Task  # steps read these three directly, which is quicker
    _autoreset_mode: AutoresetMode
    _render_mode: str | None
    _spec: EnvSpec | None = None

    def __init__(
        self,
        num_envs: int = 1,
        *,
        task: str | type[Task],
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        render_mode: str | None = None,
        fault_info: bool = False,
        **settings: Any,
    ) -> None:
        self.task = read_task(self, task, settings)
        self.autoreset_mode = _read_mode(autoreset_mode)
        self.metadata = {**metadata_of(self.task), "autoreset_mode": self.autoreset_mode}
        self.viewer = Viewer(render_mode)
        self.render_mode = render_mode
        self.simulation = Simulation(
            self.task,
            num_envs,
            step_limit=max_episode_steps,
            threads=threads,
            trails=render_mode is not None,
            fault_info=fault_info,
            autoreset=self.autoreset_mode is AutoresetMode.NEXT_STEP,
        )
        self.num_envs = int(num_envs)
        self.single_observation_space = self.task.observation_space()
        self.single_action_space = self.task.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everyone = np.ones(self.num_envs, bool)
        self._fault_info = fault_info
        self._keys = [(i, key, f"_{key}") for i, key in enumerate(self.task.info_keys, FIRST_INFO)]
        self._started = False
        self._ended = False  # whether a lane awaits a reset that only the caller can give

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        check_options(self._task, options)
        mask = self._read_mask(options or {})
        lanes = np.flatnonzero(mask)
        observations = self.simulation.latest.observations.copy()  # The other lanes keep theirs.
        with reset_seed(self, seed, self._started) as chosen:
            seeds = lane_seeds(chosen, self.num_envs)
            self.simulation.reset(
                observations, lanes, [seeds[lane] for lane in lanes.tolist()], options
            )
        if seed is not None:
            self._note_seed(seed, mask)
        self._started, self.simulation.latest.observations[:] = True, observations
        self._ended = self._ended and bool(self.simulation.each("done").any())
        if self.render_mode == "human":
            self.render()
        no_flags = np.zeros_like(self.simulation.latest.flags)
        return observations, self._info(observations, no_flags, mask)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if not self._started:
            raise gym.error.ResetNeeded("Cannot call env.step() before calling env.reset()")
        if self._ended:
            lane = self.simulation.each("done").argmax()
            raise gym.error.ResetNeeded(
                f"lane {lane} has ended, and autoreset is disabled: "
                'call reset(options={"reset_mask": terminated | truncated})'
            )
        (observations, rewards, flags), done = self.simulation.step(actions)
        terminated, truncated = flags[TERMINATED], flags[TRUNCATED]
        if done and self._autoreset_mode is AutoresetMode.SAME_STEP:
            info = self._reset_at_once(terminated | truncated, observations, flags)
        else:
            info = self._info(observations, flags, self._everyone)
            self._ended = done > 0 and self._autoreset_mode is AutoresetMode.DISABLED
        if self._render_mode == "human":
            self.render()
        return observations, rewards, terminated, truncated, info

    def render(self) -> Any:
        frames = self.viewer.render(self.simulation, range(self.num_envs))
        return tuple(frames) if self.render_mode == "rgb_array" else None

    def close_extras(self, **kwargs: Any) -> None:
        self.viewer.close()

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """`max_episode_steps=None` means the id's own limit, which only the spec can tell."""
        self._spec = spec = plain_spec(spec)
        if spec and spec.kwargs.get("max_episode_steps", -1) is None:
            spec.kwargs["max_episode_steps"] = spec.max_episode_steps
            self.simulation.step_limit = spec.max_episode_steps

    @property
    def poses(self) -> Array:
        """A new array [lane, (x, y, heading)]."""
        return self.simulation.poses()

    @property
    def drawn_faults(self) -> list[list[dict[str, Any]]]:
        """Each lane's faults in its present episode, with nothing left to chance."""
        return [self.simulation.injector.drawn(lane) for lane in range(self.num_envs)]

    def _note_seed(self, seed: Any, mask: Array) -> None:
        """Keep `np_random_seed` such that a reset with it repeats each lane's first episode."""
        if isinstance(seed, int | np.integer) and mask.all():
            super().reset(seed=int(seed))
        else:
            seeds: Any = tuple(self.simulation.envs["seed"].tolist())
            self._np_random, self._np_random_seed = np.random.default_rng(seeds[0]), seeds

    def _reset_at_once(self, ended: Array, observations: Array, flags: Array) -> dict[str, Any]:
        lanes, final = ended.nonzero()[0], np.full(self.num_envs, None, object)
        for lane, observation in zip(lanes.tolist(), observations[lanes], strict=True):
            final[lane] = observation
        final_info = self._info(observations, flags & ended, ended)
        self.simulation.restart(observations, lanes)
        info = self._info(observations, flags & ~ended, self._everyone)
        info["final_obs"], info["_final_obs"] = final, ended.copy()
        info["final_info"], info["_final_info"] = final_info, ended.copy()
        return info

    def _info(self, observations: Array, flags: Array, mask: Array) -> dict[str, Any]:
        info = {}
        for row, key, mask_key in self._keys:
            info[key], info[mask_key] = flags[row], mask.copy()
        if self._fault_info:
            for key, rows in self.simulation.fault_info(observations).items():
                rows[~mask] = 0
                info[key], info[f"_{key}"] = rows, mask.copy()
        return info

    def _read_mask(self, options: dict[str, Any]) -> Array:
        mask = np.asarray(options.get("reset_mask", self._everyone))
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be {self.num_envs} bools, not {mask.dtype} of shape {mask.shape}"
            )
        if not self._started and not mask.all():
            raise gym.error.ResetNeeded("the first reset must include every lane")
        return mask


def _read_mode(given: AutoresetMode | str) -> AutoresetMode:
    """Gymnasium's member, its value ("NextStep"), or its name in either case ("next_step")."""
    for mode in AutoresetMode:
        if given in (mode, mode.value, mode.name, mode.name.lower()):
            return mode
    raise ValueError(unknown_name("autoreset_mode", given, [mode.value for mode in AutoresetMode]))
