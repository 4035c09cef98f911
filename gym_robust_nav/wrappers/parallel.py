"""`BreakSensors` for a PettingZoo parallel env."""

import secrets
from typing import Any

from pettingzoo.utils.wrappers import BaseParallelWrapper

from gym_robust_nav.envs.keywords import Fixed
from gym_robust_nav.multi_agent.agents import AgentFaults, by_agent, faults_by_agent
from gym_robust_nav.seeds import lane_seeds
from gym_robust_nav.wrappers.breaker import Breaker

ByAgent = dict[Any, Any]


class BreakSensors(BaseParallelWrapper):  # type: ignore[misc]
    """Breaks agents' sensors. `faults` is one list for all of them, or a dict by agent."""

    faults = Fixed[ByAgent]()
    _is_copy = False

    def __init__(self, env: Any, faults: AgentFaults, fault_info: bool = False) -> None:
        super().__init__(env)
        agents, task = env.possible_agents, getattr(env.unwrapped, "task", None)
        self.faults, self._fault_info = faults_by_agent(faults, agents), fault_info

        def new_breaker(agent: Any, its: Any) -> Breaker:
            spaces = env.observation_space(agent), env.action_space(agent)
            return Breaker(*spaces, its, 1, task, fault_info)

        broken = {agent: its for agent, its in self.faults.items() if its or fault_info}
        self._breakers = by_agent(broken, agents, new_breaker)
        self._late = {agent for agent, each in self._breakers.items() if each.changes_actions}
        self._ranks: dict[Any, int] = {}  # They pick the random streams, as in `CrowdEnv`.

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        seeds, breakers = lane_seeds([seed], 1), self._breakers
        if seed is None and self._is_copy and not any(b.has_stepped for b in breakers.values()):
            seeds = [secrets.randbits(64)]  # The reason is given in `CrowdEnv.reset`.
        observations, infos = self.env.reset(seed=seed, options=options)
        self._ranks = {agent: rank for rank, agent in enumerate(self.faults)}
        self._is_copy = False
        for agent, breaker in breakers.items():
            breaker.restart(seeds=seeds, rank=self._ranks[agent])
        return self._corrupt(observations, infos)

    def step(self, actions: Any) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if self._late:
            late = {each: actions[each] for each in self._late.intersection(self.agents, actions)}
            actions = {**actions, **by_agent(late, self.agents, self._command)}
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        observations, infos = self._corrupt(observations, infos)
        return observations, rewards, terminated, truncated, infos

    def restart(self, agent: Any) -> tuple[Any, Any]:
        """As `CrowdEnv.restart`. The agent's faults are drawn anew."""
        observation, info = self.env.restart(agent)
        self._ranks[agent] += len(self._ranks)
        if breaker := self._breakers.get(agent):
            breaker.redraw(self._ranks[agent])
        observations, infos = self._corrupt({agent: observation}, {agent: info})
        return observations[agent], infos[agent]

    @property
    def drawn_faults(self) -> dict[Any, list[dict[str, Any]]]:
        """Each agent's faults in its present episode, with nothing left to chance."""
        drawn = {agent: breaker.drawn(0) for agent, breaker in self._breakers.items()}
        return {agent: drawn.get(agent, []) for agent in self.faults}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_is_copy": True}

    def _command(self, agent: Any, action: Any) -> Any:
        return self._breakers[agent].commands([action])[0]

    def _corrupt(self, true: ByAgent, infos: ByAgent) -> tuple[ByAgent, ByAgent]:
        observations, infos = dict(true), dict(infos)
        for agent, breaker in self._breakers.items():
            if agent in true:
                observations[agent] = broken = breaker.corrupt_one(true[agent])
                if self._fault_info:
                    info = infos.get(agent, {})
                    infos[agent] = info | breaker.fault_info(true[agent], broken, info)
        return observations, infos
