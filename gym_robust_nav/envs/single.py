"""The environments that `gym.make` returns."""

from math import isnan
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from gym_robust_nav.envs.config import KheperaConfig, KheperaV1Config, NavigationConfig, WorldConfig
from gym_robust_nav.envs.keywords import (
    Fixed,
    check_options,
    keywords_of,
    plain_spec,
    read_keywords,
    refuse_keyword_attributes,
)
from gym_robust_nav.envs.simulation import Simulation
from gym_robust_nav.envs.viewer import METADATA, Viewer
from gym_robust_nav.jit import Array
from gym_robust_nav.maps import Map
from gym_robust_nav.seeds import reset_seed, seed_word
from gym_robust_nav.sim.frozen import Frozen
from gym_robust_nav.sim.state import Pose
from gym_robust_nav.sim.stepping import step_alone


class RobotEnv(gym.Env[Array, Any]):
    """One robot in one world. It takes `render_mode` and the fields of its task's config."""

    metadata = METADATA
    config_class: ClassVar[type[WorldConfig]]
    config = Fixed[WorldConfig]()
    render_mode: Any = Fixed()
    _config: WorldConfig  # steps read these two directly, which is quicker
    _render_mode: str | None
    _spec: EnvSpec | None = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "config_class" in vars(cls):
            refuse_keyword_attributes(cls, cls.config_class)

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.config = read_keywords(self.config_class, settings)
        self.viewer = Viewer(render_mode)
        self.simulation = Simulation(self.config, trails=render_mode is not None)
        self.render_mode = render_mode
        self.observation_space = self.config.observation_space()
        self.action_space = self.config.action_space()
        self._actions: Array = np.zeros(self.simulation.action_shape, self.config.action_dtype)
        self._results = self.simulation.new_results()
        self._flag, self._where = self.config.flag, slice(None) if self.action_space.shape else 0
        self._step: Any = None
        self._started = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        check_options(self._config, options)
        with reset_seed(self, seed, self._started) as chosen:
            seeds = [None if chosen is None else seed_word(chosen)]
            self.simulation.reset(self._results.observations, None, seeds, options)
        self._started = True
        super().reset(seed=None if seed is None else int(seed))
        if self.render_mode == "human":
            self.render()
        return self._results.observations[0].copy(), {self.config.flag: False}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        step = self._step or self._bind()
        try:
            self._slot[self._where] = action  # a memoryview takes only its own type and shape
        except (TypeError, ValueError):
            self._convert(action)
        reward, terminated, flag = step(self._state, self._buffers)
        if isnan(reward):
            raise self._bad_action(action)
        if self._render_mode == "human":
            self.render()
        return self._observation.copy(), reward, terminated, False, {self._flag: flag}

    def render(self) -> Any:
        return self.viewer.render(self.simulation, [0])[0]

    def close(self) -> None:
        self.viewer.close()

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """A keyword is refused here, or the outermost wrapper would take it and do nothing."""
        return super().set_wrapper_attr(
            name, value, force=force or name in keywords_of(self.config)
        )

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = plain_spec(spec)

    @property
    def pose(self) -> Pose:
        """(x, y, heading), with y up and the heading in radians, anticlockwise from +x."""
        return self.simulation.pose(0)

    @property
    def world(self) -> Map:
        """This episode's variant of the map, as it stands now."""
        return self.simulation.world(0)

    def _convert(self, action: Any) -> None:
        """Put an action of any type where the kernel reads it."""
        try:
            converted = self._config.to_actions(action)
        except (TypeError, ValueError, OverflowError):
            raise self._bad_action(action) from None
        if converted.shape != self.action_space.shape:
            raise self._bad_action(action)
        self._actions[0] = converted

    def _bad_action(self, action: Any) -> ValueError:
        return ValueError(f"action must be {self.config.action_rule()}, not {action!r}")

    def _bind(self) -> Any:
        if not self.simulation.started:
            raise gym.error.ResetNeeded("Cannot call env.step() before calling env.reset()")
        self._slot: Any = self._actions.reshape(-1).data
        self._observation = self._results.observations[0]
        self._state, self._buffers = self.simulation.frozen, Frozen((self._actions, self._results))
        self._step = self.simulation.bound(step_alone, self._state, self._buffers)
        return self._step

    def __getstate__(self) -> dict[str, Any]:
        """A copy binds again: these point into the original's memory."""
        return {**self.__dict__, "_step": None, "_slot": None, "_buffers": None}


class RobustNavEnv(RobotEnv):
    """`RobustNav-v0`: reach the target, in a world whose obstacles have moved."""

    config_class = NavigationConfig


class KheperaWallFollowEnv(RobotEnv):
    """`KheperaWallFollow-v0`: run fast and straight beside the walls."""

    config_class = KheperaConfig

    def _convert(self, action: Any) -> None:
        speeds = action.tolist() if type(action) is np.ndarray else action
        match speeds:  # two plain floats are common, and NumPy is slow to check them
            case [float(left), float(right)] if abs(left) + abs(right) <= 2:
                self._slot[0], self._slot[1] = left, right
            case _:
                super()._convert(action)


class KheperaWallFollowV1Env(KheperaWallFollowEnv):
    """`KheperaWallFollow-v1`: the same, with a noise floor and a cost for all reversing."""

    config_class = KheperaV1Config
