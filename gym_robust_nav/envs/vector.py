"""The native vector environments that `gym.make_vec` returns."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gym_robust_nav.envs.config import KheperaConfig, KheperaV1Config, NavigationConfig, WorldConfig
from gym_robust_nav.envs.keywords import (
    Fixed,
    check_options,
    plain_spec,
    read_keywords,
    refuse_keyword_attributes,
)
from gym_robust_nav.envs.simulation import Simulation, read_limit
from gym_robust_nav.envs.stepper import Stepper
from gym_robust_nav.envs.viewer import METADATA, Viewer
from gym_robust_nav.jit import Array
from gym_robust_nav.seeds import lane_seeds, reset_seed
from gym_robust_nav.settings import unknown_name


class RobotVectorEnv(VectorEnv[Array, Any, Array]):
    """Many lanes of one task, stepped in one compiled call."""

    metadata = METADATA
    config_class: ClassVar[type[WorldConfig]]
    viewer = Viewer(None)  # Gymnasium 1.2 closes an env even if its constructor failed
    config = Fixed[WorldConfig]()
    autoreset_mode = Fixed[AutoresetMode]()
    render_mode: Any = Fixed()
    _config: WorldConfig  # steps read these three directly, which is quicker
    _autoreset_mode: AutoresetMode
    _render_mode: str | None
    _spec: EnvSpec | None = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "config_class" in vars(cls):
            refuse_keyword_attributes(cls, cls.config_class)

    def __init__(
        self,
        num_envs: int = 1,
        *,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.config = read_keywords(self.config_class, settings)
        self.autoreset_mode = _read_mode(autoreset_mode)
        self.metadata = {**METADATA, "autoreset_mode": self.autoreset_mode}
        self.viewer = Viewer(render_mode)
        self.render_mode = render_mode
        self.simulation = Simulation(
            self.config,
            num_envs,
            step_limit=max_episode_steps,
            threads=threads,
            trails=render_mode is not None,
        )
        self.num_envs = int(num_envs)
        self.single_observation_space = self.config.observation_space()
        self.single_action_space = self.config.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everyone = np.ones(self.num_envs, bool)
        self._stepper = Stepper(self.simulation, self.autoreset_mode is AutoresetMode.NEXT_STEP)
        self._started = False
        self._ended = False  # whether a lane awaits a reset that only the caller can give

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        check_options(self._config, options)
        mask = self._read_mask(options or {})
        lanes = np.flatnonzero(mask)
        observations = self._stepper.latest.copy()  # which a masked reset keeps for the others
        with reset_seed(self, seed, self._started) as chosen:
            seeds = lane_seeds(chosen, self.num_envs)
            self.simulation.reset(
                observations, lanes, [seeds[lane] for lane in lanes.tolist()], options
            )
        if seed is not None:
            self._note_seed(seed, mask)
        self._started, self._stepper.latest[:] = True, observations
        self._ended = self._ended and bool(self.simulation.each("resting").any())
        if self.render_mode == "human":
            self.render()
        return observations, self._info(np.zeros(self.num_envs, bool), mask)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if not self._started:
            raise gym.error.ResetNeeded("Cannot call env.step() before calling env.reset()")
        if self._ended:
            lane = self.simulation.each("resting").argmax()
            raise gym.error.ResetNeeded(
                f"lane {lane} has ended, and autoreset is disabled: "
                'call reset(options={"reset_mask": terminated | truncated})'
            )
        results, resting = self._stepper.step(actions)
        observations, rewards, terminated, truncated, flags = results
        info = self._info(flags, self._everyone)
        if resting and self._autoreset_mode is AutoresetMode.SAME_STEP:
            self._reset_at_once(terminated | truncated, observations, info)
        elif resting and self._autoreset_mode is AutoresetMode.DISABLED:
            self._ended = True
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
            limit = read_limit("max_episode_steps", spec.max_episode_steps)
            self.simulation.state = self.simulation.state._replace(step_limit=limit)

    def _note_seed(self, seed: Any, mask: Array) -> None:
        """Keep `np_random_seed` such that a reset with it repeats each lane's first episode."""
        if isinstance(seed, int | np.integer) and mask.all():
            super().reset(seed=int(seed))
        else:
            seeds: Any = tuple(self.simulation.state.lanes["seed"].tolist())
            self._np_random, self._np_random_seed = np.random.default_rng(seeds[0]), seeds

    def _reset_at_once(self, ended: Array, observations: Array, info: dict[str, Any]) -> None:
        lanes = ended.nonzero()[0]
        final = np.full(self.num_envs, None, object)
        for lane, observation in zip(lanes.tolist(), observations[lanes], strict=True):
            final[lane] = observation
        flags = info[self._config.flag]
        info["final_obs"], info["_final_obs"] = final, ended.copy()
        info["final_info"], info["_final_info"] = self._info(flags & ended, ended), ended.copy()
        flags[lanes] = False
        self._stepper.restart(observations, lanes)

    def _info(self, flags: Array, mask: Array) -> dict[str, Any]:
        return {self._config.flag: flags, "_" + self._config.flag: mask.copy()}

    def _read_mask(self, options: dict[str, Any]) -> Array:
        mask = np.asarray(options.get("reset_mask", self._everyone))
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            raise ValueError(
                f"reset_mask must be {self.num_envs} bools, not {mask.dtype} of shape {mask.shape}"
            )
        if not self._started and not mask.all():
            raise gym.error.ResetNeeded("the first reset must include every lane")
        return mask


class RobustNavVectorEnv(RobotVectorEnv):
    config_class = NavigationConfig


class KheperaWallFollowVectorEnv(RobotVectorEnv):
    config_class = KheperaConfig


class KheperaWallFollowV1VectorEnv(KheperaWallFollowVectorEnv):
    config_class = KheperaV1Config


def _read_mode(given: AutoresetMode | str) -> AutoresetMode:
    """Gymnasium's member, its value ("NextStep"), or its name in either case ("next_step")."""
    for mode in AutoresetMode:
        if given in (mode, mode.value, mode.name, mode.name.lower()):
            return mode
    raise ValueError(unknown_name("autoreset_mode", given, [mode.value for mode in AutoresetMode]))
