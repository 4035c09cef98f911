"""`BreakSensors` for a PettingZoo parallel env."""

from typing import Any

from pettingzoo.utils.wrappers import BaseParallelWrapper

from gym_robust_nav.multi_agent.agents import AgentFaults, by_agent, faults_by_agent
from gym_robust_nav.seeds import lane_seeds
from gym_robust_nav.wrappers.breaker import Breaker


class BreakSensors(BaseParallelWrapper):  # type: ignore[misc]
    """Breaks agents' sensors. `faults` is one list for all of them, or a dict by agent."""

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
        seeds = lane_seeds([seed], 1)
        observations, infos = self.env.reset(seed=seed, options=options)
        for breaker in self._breakers.values():
            breaker.restart(breaker.lanes, seeds)
        return self._corrupt(observations), infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any]:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        return self._corrupt(observations), rewards, terminated, truncated, infos

    def _corrupt(self, observations: dict[Any, Any]) -> dict[Any, Any]:
        observations = dict(observations)
        for agent, breaker in self._breakers.items():
            if agent in observations:
                observations[agent] = breaker.corrupt(observations[agent], breaker.lanes)[0]
        return observations
