"""The PettingZoo parallel env: robots that share one world, and sense and block each other."""

import secrets
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import ParallelEnv

from gym_robust_nav._native import Array
from gym_robust_nav.envs.keywords import Fixed, check_options, read_task
from gym_robust_nav.envs.viewer import Viewer, metadata_of
from gym_robust_nav.faults.base import NEVER
from gym_robust_nav.geometry.robots import Pose
from gym_robust_nav.maps import Map
from gym_robust_nav.multi_agent.agents import AgentFaults, by_agent, faults_by_agent, what_is_wrong
from gym_robust_nav.seeds import seed_word
from gym_robust_nav.settings import unknown_name, whole_number
from gym_robust_nav.sim.simulation import Simulation, read_limit
from gym_robust_nav.sim.state import outcomes
from gym_robust_nav.task import Task

MAX_ROBOTS = 1_024
_ONLY_ENV = np.zeros(1, np.int64)
Infos = dict[str, dict[str, Any]]


class CrowdEnv(ParallelEnv):  # type: ignore[misc]
    """Make one with `parallel_env(env_id)`."""

    task = Fixed[Task]()
    render_mode = Fixed[str | None]()
    _task: Task  # Steps read these two directly, which is quicker.
    _render_mode: str | None

    def __init__(
        self,
        task: type[Task],
        name: str,
        robots: int,
        *,
        max_cycles: int | None = None,
        render_mode: str | None = None,
        faults: AgentFaults = (),
        fault_info: bool = False,
        **settings: Any,
    ) -> None:
        robots = whole_number("robots", robots, 1, MAX_ROBOTS)
        self.task = read_task(self, task, settings)
        self.metadata = {**metadata_of(self.task), "name": name, "is_parallelizable": True}
        self.viewer, self.render_mode = Viewer(render_mode), render_mode
        self.simulation = Simulation(
            self.task, robots=robots, trails=render_mode is not None, fault_info=fault_info
        )
        self.max_cycles, self._fault_info = max_cycles, fault_info
        self.possible_agents = [f"robot_{i}" for i in range(robots)]
        self.agents: list[str] = []
        self._indices = {agent: i for i, agent in enumerate(self.possible_agents)}
        self._set_faults(faults)
        self.observation_spaces = {agent: self.task.observation_space() for agent in self._indices}
        self.action_spaces = {agent: self.task.action_space() for agent in self._indices}
        self.state_space = gym.spaces.Box(-1, 1, self.state().shape, np.float32)
        self._outcomes = outcomes(self.task)
        self._ranks = self._indices.copy()  # They pick the robots' random streams.
        self._is_copy = False  # It is one until its first reset.

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Array], Infos]:
        check_options(self._task, options)
        simulation, options, agents = self.simulation, dict(options or {}), self.possible_agents
        if seed is None and self._is_copy and not simulation.each("steps").any():
            # SuperSuit makes many worlds by copying one, and resets each copy with no seed. A copy
            # that has taken a step is a snapshot instead, and keeps the original's future.
            seed = secrets.randbits(64)
        seeds, rows = [None if seed is None else seed_word(seed)], simulation.new_observations()
        self._read_places(options)
        with simulation.undone_on_error(_ONLY_ENV):
            if "faults" in options:
                self._set_faults(options.pop("faults"))
            simulation.reset(rows, None, seeds, options, agents)
        self.agents, self._ranks, self._is_copy = agents.copy(), self._indices.copy(), False
        if self._render_mode == "human":
            self.render()
        return dict(zip(agents, rows, strict=True)), self._first_infos(agents, rows)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        agents, done, latest = self.agents, self._step(actions), self.simulation.latest
        rows, earned = latest.observations.copy(), latest.rewards.tolist()
        flags = self.simulation.flags.ravel().tolist()
        indices, outcomes = self._indices, self._outcomes
        observations, rewards, terminated, truncated, infos = {}, {}, {}, {}, {}
        for agent in agents:
            i = indices[agent]
            terminated[agent], truncated[agent], info = outcomes[flags[i]]
            observations[agent], rewards[agent], infos[agent] = rows[i], earned[i], info.copy()
        if done + len(agents) > len(indices):
            self.agents = [agent for agent in agents if not (terminated[agent] or truncated[agent])]
        if self._fault_info:
            self._add_fault_info(infos, rows)
        if self._render_mode == "human":
            self.render()
        return observations, rewards, terminated, truncated, infos

    def restart(self, agent: str) -> tuple[Array, dict[str, Any]]:
        """Give a robot that has left a new start, target and step count, in the same world."""
        simulation, agents = self.simulation, self.possible_agents
        if agent not in agents:
            raise ValueError(unknown_name("agent", agent, agents))
        if not simulation.started:
            raise gym.error.ResetNeeded("Cannot call env.restart() before calling env.reset()")
        if agent in self.agents:
            raise ValueError(f"{agent} is still in the world: only one that has left can restart")
        index, rank = self._indices[agent], self._ranks[agent] + len(agents)
        rows = simulation.new_observations()
        with simulation.undone_on_error(_ONLY_ENV):
            if not simulation.restart_robot(rows, index, rank):
                raise ValueError(f"{agent} found no room to start again")
        self._ranks[agent] = rank
        self.agents = sorted([*self.agents, agent], key=self._indices.__getitem__)
        return rows[index], self._first_infos([agent], rows)[agent]

    def observation_space(self, agent: str) -> gym.spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self.action_spaces[agent]

    def state(self) -> Array:
        """Each robot, then each movable obstacle. Places are shares of the arena's size.

        With a list of maps, zeros follow the obstacles of those that have fewer than another.
        """
        simulation, each = self.simulation, self.simulation.each
        scenario = simulation.scenario()
        bodies, size = scenario.scene.bodies, scenario.map.size
        columns = [each("x") / size[0], each("y") / size[1], each("cos"), each("sin")]
        if self._task.has_target:
            columns += [each("target_x") / size[0], each("target_y") / size[1], each("success")]
        centres = np.zeros((max(len(other.scene.bodies) for other in simulation.scenarios), 2))
        offsets = scenario.variants.offsets[simulation.envs["variant"][0]]
        centres[: len(bodies)] = (np.stack([bodies["x"], bodies["y"]], axis=1) + offsets) / size
        values = np.concatenate([np.stack(columns, axis=1).ravel(), centres.ravel()])
        return np.asarray(values.clip(-1, 1), np.float32)

    def render(self) -> Any:
        return self.viewer.render(self.simulation, [0])[0]

    def close(self) -> None:
        self.viewer.close()

    @property
    def max_cycles(self) -> int | None:
        """The step that truncates an episode. None is no limit."""
        return None if self.simulation.step_limit == NEVER else self.simulation.step_limit

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        self.simulation.step_limit = read_limit("max_cycles", steps)

    @property
    def poses(self) -> dict[str, Pose]:
        """Each robot's (x, y, heading). One that has left keeps its last."""
        return {agent: self.simulation.pose(i) for agent, i in self._indices.items()}

    @property
    def targets(self) -> dict[str, tuple[float, float]]:
        """Each robot's target, in a task that has them."""
        places = zip(self._indices, self.simulation.targets().tolist(), strict=True)
        return {agent: (x, y) for agent, (x, y) in places if self._task.has_target}

    @property
    def world(self) -> Map:
        """This episode's variant of the map, as it stands now."""
        return self.simulation.world(0)

    @property
    def drawn_faults(self) -> dict[str, list[dict[str, Any]]]:
        """Each robot's faults in its present episode, with nothing left to chance."""
        return {agent: self.simulation.injector.drawn(i) for agent, i in self._indices.items()}

    def _step(self, actions: Mapping[str, Any]) -> int:
        """Returns how many robots are done. Actions for those that have left are ignored."""
        if not self.agents:
            raise gym.error.ResetNeeded("no robot is in the world: call env.reset()")
        agents, indices, form = self.agents, self._indices, self.simulation.action_format
        step, numbers, places = self.simulation.crowd
        try:
            if len(actions) == len(agents) or actions.keys() <= indices.keys():
                try:
                    for agent in agents:  # A memoryview takes only its own type and shape.
                        numbers[places[indices[agent]]] = actions[agent]
                except (TypeError, ValueError):
                    for agent in agents:
                        form.write(numbers, places[indices[agent]], actions[agent])
                if (done := step()) >= 0:
                    return done
        except (AttributeError, LookupError, TypeError, ValueError):
            pass
        raise ValueError(what_is_wrong(actions, agents, self.possible_agents, form))

    def _first_infos(self, agents: list[str], observations: Array) -> Infos:
        infos = {agent: self._outcomes[0][2].copy() for agent in agents}
        if self._fault_info:
            self._add_fault_info(infos, observations)
        return infos

    def _add_fault_info(self, infos: Infos, observations: Array) -> None:
        for key, rows in self.simulation.fault_info(observations).items():
            for agent, info in infos.items():
                info[key] = rows[self._indices[agent]]

    def _read_places(self, options: dict[str, Any]) -> None:
        """Make the options "pose" and "target" dicts by agent. One target can serve them all."""
        for name in "pose", "target":
            if (given := options.get(name)) is None:
                continue
            if not isinstance(given, Mapping):
                if name == "pose" and len(self._indices) > 1:
                    raise ValueError('pose must be a dict by agent, such as {"robot_0": (x, y, 0)}')
                given = dict.fromkeys(self._indices, given)
            options[name] = by_agent(given, self.possible_agents, lambda _, place: place)

    def _set_faults(self, given: AgentFaults) -> None:
        # Packing is slow, so robots with the same faults share it.
        groups: dict[Any, list[str]] = {}
        for agent, faults in faults_by_agent(given, self.possible_agents).items():
            groups.setdefault(faults, []).append(agent)
        for faults, agents in groups.items():
            try:
                self.simulation.set_faults([self._indices[agent] for agent in agents], faults)
            except ValueError as error:
                raise ValueError(f"{agents[0]}: {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_is_copy": True}
