"""The environment that `gym.make` returns, for any task."""

from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from gym_robust_nav._native import Array
from gym_robust_nav.envs.keywords import Fixed, check_options, keywords_of, plain_spec, read_task
from gym_robust_nav.envs.viewer import METADATA, Viewer, metadata_of
from gym_robust_nav.geometry.robots import Pose
from gym_robust_nav.maps import Map
from gym_robust_nav.seeds import reset_seed, seed_word
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.sim.state import outcomes
from gym_robust_nav.task import Point, Task


class RobotEnv(gym.Env[Array, Any]):
    """One robot in one world. It takes `render_mode`, `fault_info` and its task's keywords."""

    metadata = METADATA
    task = Fixed[Task]()
    render_mode: Any = Fixed()
    _task: Task
    _render_mode: str | None
    _spec: EnvSpec | None = None

    def __init__(
        self,
        task: str | type[Task],
        render_mode: str | None = None,
        fault_info: bool = False,
        **settings: Any,
    ) -> None:
        self.task = read_task(self, task, settings)
        self.metadata = metadata_of(self.task)
        self.viewer, self.render_mode = Viewer(render_mode), render_mode
        self.simulation = Simulation(
            self.task, trails=render_mode is not None, fault_info=fault_info
        )
        self.observation_space = self.task.observation_space()
        self.action_space = self.task.action_space()
        self._fault_info, self._started = fault_info, False
        self._step: Any = None  # It is the simulation's, kept here to be found sooner.
        self._is_plain = not fault_info and render_mode != "human"
        self._outcomes = outcomes(self.task)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        check_options(self._task, options)
        observations, self._step = self.simulation.new_observations(), None
        with reset_seed(self, seed, self._started) as chosen:
            self.simulation.reset(
                observations, None, [None if chosen is None else seed_word(chosen)], options
            )
        self._started = True
        super().reset(seed=None if seed is None else int(seed))
        return observations[0], self._complete(observations[0], self._outcomes[0][2].copy())

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        step, numbers, place, observation = self._step or self._find_step()
        try:
            numbers[place] = action  # A memoryview takes only its own type and shape.
        except (TypeError, ValueError):
            self.simulation.action_format.write(numbers, place, action)
        reward, flags = step()
        if flags < 0:
            raise self.simulation.action_format.refusal(action)
        terminated, _, info = self._outcomes[flags]
        info = {**info} if self._is_plain else self._complete(observation, {**info})
        return observation.copy(), reward, terminated, False, info

    def render(self) -> Any:
        return self.viewer.render(self.simulation, [0])[0]

    def close(self) -> None:
        self.viewer.close()

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """A keyword is refused here, or the outermost wrapper would take it and do nothing."""
        return super().set_wrapper_attr(name, value, force=force or name in keywords_of(self.task))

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
    def target(self) -> Point | None:
        """(x, y), in the same coordinates as `pose`. It is None in a task without targets."""
        return tuple(self.simulation.targets()[0].tolist()) if self.task.has_target else None

    @property
    def world(self) -> Map:
        """This episode's variant of the map as it stands now, with any generated shapes."""
        return self.simulation.world(0)

    @property
    def drawn_faults(self) -> list[dict[str, Any]]:
        """This episode's faults, with nothing left to chance. With its seed, they replay it."""
        return self.simulation.injector.drawn(0)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_step": None}

    def _find_step(self) -> Any:
        """Only a reset can change it, by changing the faults."""
        if not self._started:
            raise gym.error.ResetNeeded("Cannot call env.step() before calling env.reset()")
        self._step = self.simulation.single
        return self._step

    def _complete(self, observation: Array, info: dict[str, Any]) -> dict[str, Any]:
        if self._fault_info:
            info |= {
                key: rows[0] for key, rows in self.simulation.fault_info(observation[None]).items()
            }
        if self._render_mode == "human":
            self.render()
        return info
