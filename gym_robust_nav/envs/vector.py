"""The native vector environments that `gym.make_vec` returns."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gym_robust_nav.envs.config import KheperaConfig, KheperaV1Config, NavigationConfig, WorldConfig
from gym_robust_nav.envs.simulation import Simulation
from gym_robust_nav.envs.stepper import Stepper
from gym_robust_nav.envs.viewer import METADATA, Viewer
from gym_robust_nav.jit import Array
from gym_robust_nav.seeds import lane_seeds
from gym_robust_nav.settings import unknown_name


class RobotVectorEnv(VectorEnv[Array, Any, Array]):
    """Many lanes of one task, stepped in one compiled call."""

    metadata = METADATA
    config_class: ClassVar[type[WorldConfig]]
    viewer = Viewer(None)  # Gymnasium 1.2 closes an env even if its constructor failed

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
        self.config = self.config_class.from_dict(settings)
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
        mask = self._read_mask(options or {})
        seeds = lane_seeds(seed, self.num_envs)
        lanes = np.flatnonzero(mask)
        observations = self._stepper.latest.copy()  # which a masked reset keeps for the others
        self.simulation.reset(
            observations, lanes, [seeds[lane] for lane in lanes.tolist()], options
        )
        if isinstance(seed, int):
            super().reset(seed=seed)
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
        if resting and self.autoreset_mode is AutoresetMode.SAME_STEP:
            self._reset_at_once(terminated | truncated, observations, info)
        elif resting and self.autoreset_mode is AutoresetMode.DISABLED:
            self._ended = True
        if self.render_mode == "human":
            self.render()
        return observations, rewards, terminated, truncated, info

    def render(self) -> Any:
        frames = self.viewer.render(self.simulation, range(self.num_envs))
        return tuple(frames) if self.render_mode == "rgb_array" else None

    def close_extras(self, **kwargs: Any) -> None:
        self.viewer.close()

    def _reset_at_once(self, ended: Array, observations: Array, info: dict[str, Any]) -> None:
        lanes = ended.nonzero()[0]
        final = np.full(self.num_envs, None, object)
        for lane, observation in zip(lanes.tolist(), observations[lanes], strict=True):
            final[lane] = observation
        flags = info[self.config.flag]
        info["final_obs"], info["_final_obs"] = final, ended.copy()
        info["final_info"], info["_final_info"] = self._info(flags & ended, ended), ended.copy()
        flags[lanes] = False
        self._stepper.restart(observations, lanes)

    def _info(self, flags: Array, mask: Array) -> dict[str, Any]:
        return {self.config.flag: flags, "_" + self.config.flag: mask.copy()}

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
