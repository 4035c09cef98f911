"""`BreakSensors` for a PettingZoo parallel env."""

import secrets
from typing import Any

from pettingzoo.utils.wrappers import BaseParallelWrapper

from gym_robust_nav.envs.keywords import Fixed
from gym_robust_nav.multi_agent.agents import AgentFaults, by_agent, faults_by_agent
from gym_robust_nav.seeds import lane_seeds
from gym_robust_nav.wrappers.breaker import Breaker


class BreakSensors(BaseParallelWrapper):  # type: ignore[misc]
    """Breaks agents' sensors. `faults` is one list for all of them, or a dict by agent."""

    faults = Fixed[dict[Any, Any]]()
    _is_copy = False

    def __init__(self, env: Any, faults: AgentFaults) -> None:
        super().__init__(env)
        agents = env.possible_agents
        self.faults = faults_by_agent(faults, agents)
        self._breakers = by_agent(
            {agent: its for agent, its in self.faults.items() if its},
            agents,
            lambda agent, its: Breaker(env.observation_space(agent), its, rank=agents.index(agent)),
        )

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        seeds, breakers = lane_seeds([seed], 1), self._breakers.values()
        if seed is None and self._is_copy and not any(each.has_stepped for each in breakers):
            seeds = [secrets.randbits(64)]  # for the same reason as in `CrowdEnv.reset`
        observations, infos = self.env.reset(seed=seed, options=options)
        self._is_copy = False
        for breaker in breakers:
            breaker.restart(breaker.lanes, seeds)
        return self._corrupt(observations), infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        return self._corrupt(observations), rewards, terminated, truncated, infos

    def restart(self, agent: Any) -> tuple[Any, Any]:
        """As `CrowdEnv.restart`. The agent's faults are drawn anew."""
        observation, info = self.env.restart(agent)
        if breaker := self._breakers.get(agent):
            breaker.restart(breaker.lanes)
        return self._corrupt({agent: observation})[agent], info

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_is_copy": True}

    def _corrupt(self, observations: dict[Any, Any]) -> dict[Any, Any]:
        observations = dict(observations)
        for agent, breaker in self._breakers.items():
            if agent in observations:
                observations[agent] = breaker.corrupt(observations[agent], breaker.lanes)[0]
        return observations
