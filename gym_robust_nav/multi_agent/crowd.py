"""The PettingZoo parallel env: robots that share one world, and sense and block each other."""

import secrets
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from pettingzoo import ParallelEnv

from gym_robust_nav._native import Array
from gym_robust_nav.envs.keywords import (
    Fixed,
    check_options,
    read_keywords,
    refuse_keyword_attributes,
)
from gym_robust_nav.envs.viewer import METADATA, Viewer
from gym_robust_nav.geometry.robots import Pose
from gym_robust_nav.maps import Map
from gym_robust_nav.multi_agent.agents import AgentFaults, faults_by_agent, what_is_wrong
from gym_robust_nav.multi_agent.restarting import restart_robot
from gym_robust_nav.multi_agent.starts import Starts, no_room
from gym_robust_nav.seeds import seed_word
from gym_robust_nav.settings import unknown_name, whole_number
from gym_robust_nav.sim.crowd import empty_places
from gym_robust_nav.sim.faults import NEVER
from gym_robust_nav.sim.frozen import Frozen
from gym_robust_nav.sim.resetting import start_crowd
from gym_robust_nav.sim.simulation import Simulation, read_limit
from gym_robust_nav.sim.stepping import step_crowd
from gym_robust_nav.task import TASKS, Task

MAX_ROBOTS = 1_024
_LANE = np.zeros(1, np.int64)
Infos = dict[str, dict[str, Any]]


class CrowdEnv(ParallelEnv):  # type: ignore[misc]
    """Make one with `robust_nav_v0.parallel_env` or `khepera_wall_follow_v1.parallel_env`."""

    config = Fixed[Task]()
    render_mode = Fixed[str | None]()
    _config: Task  # steps read these two directly, which is quicker
    _render_mode: str | None

    def __init__(
        self,
        config_class: type[Task],
        name: str,
        robots: int,
        *,
        max_cycles: int | None = None,
        render_mode: str | None = None,
        faults: AgentFaults = (),
        **settings: Any,
    ) -> None:
        robots = whole_number("robots", robots, 1, MAX_ROBOTS)
        self.config = config = read_keywords(config_class, settings)
        self.metadata = {**METADATA, "name": name, "is_parallelizable": True}
        self.viewer, self.render_mode = Viewer(render_mode), render_mode
        self.simulation = Simulation(config, robots=robots, trails=render_mode is not None)
        self.max_cycles = max_cycles
        self.possible_agents = [f"robot_{i}" for i in range(robots)]
        self.agents: list[str] = []
        self._indices = {agent: i for i, agent in enumerate(self.possible_agents)}
        self._set_faults(faults)
        self._starts = Starts(self.simulation.stage, self.possible_agents)
        self.observation_spaces = {agent: config.observation_space() for agent in self._indices}
        self.action_spaces = {agent: config.action_space() for agent in self._indices}
        self.state_space = gym.spaces.Box(-1, 1, self.state().shape, np.float32)
        self._results = self.simulation.new_results()
        self._actions: Array = np.zeros(self.simulation.action_shape, config.action_dtype)
        self._buffers = Frozen((self._actions, self._results, empty_places(robots)))
        self._bound: Any = None
        self._restarts = [0] * robots  # of each robot, in this episode
        self._is_copy = False  # until its first reset

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Array], Infos]:
        check_options(self._config, options)
        simulation, options = self.simulation, options or {}
        if seed is None and self._is_copy and not simulation.each("steps").any():
            # SuperSuit makes many worlds by copying one, and resets each copy with no seed. A copy
            # that has taken a step is a snapshot instead, and keeps the original's future.
            seed = secrets.randbits(64)
        seeds, table = [None if seed is None else seed_word(seed)], self._starts.given(options)
        observations = simulation.new_observations()
        with simulation.undone_on_error(_LANE):
            simulation.apply_options(_LANE, {k: v for k, v in options.items() if k != "faults"})
            if "faults" in options:
                self._set_faults(options["faults"])
            simulation.count_episodes(_LANE, seeds)
            simulation.draw_worlds(_LANE, self._starts.course(table))
            lane = simulation.state.lanes[0]
            chance = np.random.SeedSequence(int(lane["seed"]), spawn_key=[int(lane["episode"])])
            self._starts.complete(table, int(lane["world"]), np.random.default_rng(chance))
            self._start(table, observations)
        self.agents = self.possible_agents.copy()
        self._restarts, self._is_copy = [0] * len(self.agents), False
        if self.render_mode == "human":
            self.render()
        infos = {agent: {self.config.flag: False} for agent in self.agents}
        return dict(zip(self.agents, observations, strict=True)), infos

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        results, agents, resting = self._results, self.agents, self._step(actions)
        rows, key, indices = results.observations.copy(), self._config.flag, self._indices
        earned, arrived = results.rewards.tolist(), results.terminated.tolist()
        late, flags = results.truncated.tolist(), results.flags.tolist()
        observations, rewards, terminated, truncated, infos = {}, {}, {}, {}, {}
        for agent in agents:
            i = indices[agent]
            observations[agent], rewards[agent], infos[agent] = rows[i], earned[i], {key: flags[i]}
            terminated[agent], truncated[agent] = arrived[i], late[i]
        if resting + len(agents) > len(indices):
            self.agents = [agent for agent in agents if not (terminated[agent] or truncated[agent])]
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
        index, lane = self._indices[agent], simulation.state.lanes[0]
        rank = index + len(agents) * (self._restarts[index] + 1)  # each trip has its own draws
        chance = np.random.SeedSequence(int(lane["seed"]), spawn_key=[int(lane["episode"]), rank])
        others = np.stack([simulation.each("x"), simulation.each("y")], axis=1)
        others[simulation.each("arrived")] = others[index] = np.nan
        start = self._starts.another(
            index, others, int(lane["world"]), np.random.default_rng(chance)
        )
        observations = simulation.new_observations()
        arguments = simulation.frozen, empty_places(len(agents)), index, rank, start, observations
        with simulation.undone_on_error(_LANE):
            if not simulation.bound(restart_robot, *arguments)(*arguments):
                raise ValueError(f"{agent} found no room to start again")
        self._restarts[index] += 1
        self.agents = sorted([*self.agents, agent], key=self._indices.__getitem__)
        return observations[index], {self.config.flag: False}

    def observation_space(self, agent: str) -> gym.spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self.action_spaces[agent]

    def state(self) -> Array:
        """Each robot, then each movable obstacle. Places are shares of the arena's size."""
        state, each = self.simulation.state, self.simulation.each
        bodies, size = state.scene.bodies, self.simulation.stage.map.size
        columns = [each("x") / size[0], each("y") / size[1], each("cos"), each("sin")]
        if self._starts.navigating:
            columns += [each("target_x") / size[0], each("target_y") / size[1], each("arrived")]
        centres = np.stack([bodies["x"], bodies["y"]], axis=1)
        centres = (centres + state.worlds.offsets[state.lanes["world"][0]]) / size
        values = np.concatenate([np.stack(columns, axis=1).ravel(), centres.ravel()])
        return np.asarray(values.clip(-1, 1), np.float32)

    def render(self) -> Any:
        return self.viewer.render(self.simulation, [0])[0]

    def close(self) -> None:
        self.viewer.close()

    @property
    def max_cycles(self) -> int | None:
        """The step that truncates an episode. None is no limit."""
        limit = self.simulation.state.step_limit
        return None if limit == NEVER else limit

    @max_cycles.setter
    def max_cycles(self, steps: int | None) -> None:
        limit = read_limit("max_cycles", steps)
        self.simulation.state = self.simulation.state._replace(step_limit=limit)

    @property
    def poses(self) -> dict[str, Pose]:
        """Each robot's (x, y, heading). One that has left keeps its last."""
        return {agent: self.simulation.pose(i) for agent, i in self._indices.items()}

    @property
    def targets(self) -> dict[str, tuple[float, float]]:
        """Each robot's target. Kheperas have none."""
        xs, ys = (self.simulation.each(field).tolist() for field in ("target_x", "target_y"))
        places = zip(xs, ys, strict=True)
        return dict(zip(self._indices, places, strict=True)) if self._starts.navigating else {}

    @property
    def world(self) -> Map:
        """This episode's variant of the map, as it stands now."""
        return self.simulation.world(0)

    def _step(self, actions: Mapping[str, Any]) -> int:
        """Returns how many robots rest. Actions for those that have left are ignored."""
        if not self.agents:
            raise gym.error.ResetNeeded("no robot is in the world: call env.reset()")
        simulation, agents = self.simulation, self.agents
        step, slots, places = self._bound or self._bind()
        try:
            if len(actions) == len(agents) or actions.keys() <= self._indices.keys():
                try:
                    for agent in agents:  # a memoryview takes only its own type and shape
                        slots[places[agent]] = actions[agent]
                except (TypeError, ValueError):
                    self._convert(actions)
                if (resting := step(simulation.frozen, self._buffers)) >= 0:
                    return int(resting)
        except (LookupError, TypeError, ValueError):
            pass
        raise ValueError(what_is_wrong(actions, agents, self.possible_agents, simulation))

    def _convert(self, actions: Mapping[str, Any]) -> None:
        """Put actions of any type where the kernel reads them."""
        rows = list(self._actions)
        for agent in self.agents:
            rows[self._indices[agent]] = actions[agent]
        self._actions[:] = self.simulation.converted(rows)

    def _bind(self) -> Any:
        width = self._actions[0].size
        places = {
            agent: slice(i * width, (i + 1) * width) if self._actions.ndim > 1 else i
            for agent, i in self._indices.items()
        }
        step = self.simulation.bound(step_crowd, self.simulation.frozen, self._buffers)
        self._bound = step, self._actions.reshape(-1).data, places
        return self._bound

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

    def _start(self, table: Array, observations: Array) -> None:
        simulation = self.simulation
        arguments = simulation.frozen, empty_places(len(table)), table, observations
        failed = simulation.bound(start_crowd, *arguments)(*arguments)
        if failed < 0:
            return
        given = ~np.isnan(table[:, 0])
        if given[failed]:
            raise ValueError(f"the pose of {self.possible_agents[failed]} overlaps another robot's")
        raise no_room(int(given.sum() + (~given[:failed]).sum()), len(table))

    def __getstate__(self) -> dict[str, Any]:
        """A copy binds again: this points into the original's memory."""
        return {**self.__dict__, "_bound": None, "_is_copy": True}


for _config_class in TASKS.values():
    refuse_keyword_attributes(CrowdEnv, _config_class)
