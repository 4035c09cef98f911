"""Runs networks, and lets them learn by SARSA as they run."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array, Record, float32, inline, uint64
from gym_robust_nav._native.instructions import either
from gym_robust_nav._native.memory import copy_array
from gym_robust_nav.sim.controller import Agent, Controller, ControllerPolicy
from trainers.fitness import Interface
from trainers.gnp.genome import SUB_NODE, Sarsa

JUDGMENT_TIME, PROCESSING_TIME, STEP_TIME = 1, 5, 10
_SIDE_BY_SIDE = 32  # So many networks fit the fastest cache.
_USUAL_SUB_NODES = 2
TINY = np.float32(1e-30)  # A smaller Q is 0, because denormal numbers are slow on many processors.

_STATE = {
    "node": "u8",  # It is the next to run.
    "last": "u8",  # It is the flat index of the sub node that ran last.
    "time": "u4",  # So much has been used in this step.
}


class _Params(NamedTuple):
    judgments: int
    sub_nodes: int
    alpha: np.float32
    gamma: np.float32
    exploring: np.uint64  # It is epsilon, in units of 2^-32.
    rewarded: bool
    learned: Array  # float32 [network, sub node]: Q after the episode `teacher`
    teacher: int


def network_controller(
    networks: Array, judgments: int, sarsa: Sarsa, teacher: int = -1
) -> Controller:
    """Its `params.learned` keeps the networks' Q values after the episode `teacher`."""
    subs = networks.reshape(len(networks), -1)
    rates = np.float32(sarsa.alpha), np.float32(sarsa.gamma), np.uint64(sarsa.epsilon * 2**32)
    learning = bool(sarsa.rewarded), subs["q"].copy(), teacher
    return Controller(
        _run_node,
        subs,
        _Params(judgments, networks.shape[-1], *rates, *learning),
        memory_size=subs.shape[1],
        memory_type=SUB_NODE,
        state_fields=_STATE,
        begin=_begin,
        end=_end,
        side_by_side=_SIDE_BY_SIDE,
    )


class NetworkPolicy(ControllerPolicy):
    """Every episode begins with the Q values that its network was saved with."""

    def __init__(self, controller: Controller, ports: Interface) -> None:
        self._params = controller.params
        super().__init__(controller, ports.sensors, ports.idle, ports.discrete)

    def switch(self, learning: bool, exploring: bool) -> None:
        """Turn SARSA's updates and its random choices on or off, from the next step."""
        params = self._params
        switched = params._replace(
            alpha=params.alpha * learning, exploring=params.exploring * exploring
        )
        self.controller = dataclasses.replace(self.controller, params=switched)


@inline
def _begin(agent: Agent) -> None:
    copy_array(agent.genome, agent.memory)
    agent.state.last = len(agent.memory) - agent.params.sub_nodes  # This is the start node.
    agent.state.node = agent.memory[agent.state.last].next


@inline
def _run_node(agent: Agent, sensors: Array, reward: float, actions: Array) -> bool:
    """Returns whether the step has time for another. A branch here would be hard to guess."""
    params, subs, state = agent.params, agent.memory, agent.state
    state.key = state.key * uint64(6364136223846793005) + uint64(1442695040888963407)
    if params.sub_nodes == _USUAL_SUB_NODES:  # As a constant, that takes far fewer instructions.
        chosen = _choose(params, uint64(_USUAL_SUB_NODES), subs, state.node, state.key)
    else:
        chosen = _choose(params, uint64(params.sub_nodes), subs, state.node, state.key)
    sub, last = subs[chosen], subs[state.last]
    owed = either((state.time == 0) & params.rewarded, float32(reward), 0)
    q = last.q + params.alpha * (owed + params.gamma * sub.q - last.q)
    last.q = either(abs(q) > TINY, q, 0)

    judges = state.node < uint64(params.judgments)
    sensor, action = either(judges, sub.channel, 0), either(judges, np.uint32(0), sub.channel)
    state.node = either(judges & (sensors[sensor] < sub.value), sub.otherwise, sub.next)
    actions[action] = either(judges, actions[action], sub.value)
    time = state.time + either(judges, JUDGMENT_TIME, PROCESSING_TIME)
    state.last, state.time = chosen, either(time < STEP_TIME, time, 0)
    return bool(time < STEP_TIME)


@inline
def _choose(params: _Params, ways: Any, subs: Array, node: Any, chance: Any) -> Any:
    """Epsilon-greedy, with ties to the first."""
    best = first = node * ways
    for other in range(uint64(1), ways):
        best = either(subs[first + other].q > subs[best].q, first + other, best)
    middle = chance >> uint64(16) & uint64(0xFFFF)  # The lowest bits of an LCG are poor.
    at_random = first + (middle * ways >> uint64(16))
    return either(chance >> uint64(32) < params.exploring, at_random, best)


@inline
def _end(agent: Agent, robot: Record, episode: Record) -> None:
    if episode.episode == agent.params.teacher:
        for sub in range(len(agent.memory)):
            agent.params.learned[episode.who, sub] = agent.memory[sub].q
