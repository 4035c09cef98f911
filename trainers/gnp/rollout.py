"""Whole episodes of networks, compiled."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, kernel
from gym_robust_nav.sim import task
from gym_robust_nav.sim.replaying import copy_lane
from gym_robust_nav.sim.state import State
from gym_robust_nav.sim.stepping import step_robot
from trainers.gnp.controller import NetworkPolicy, Rules, make_rules, think, wake
from trainers.gnp.genome import Ports, Sarsa

_PADDING = 32  # float32 values after a thread's actions, so that no other shares their cache line


class _Batch(NamedTuple):
    rules: Rules
    subs: Array  # SUB_NODE [network, sub node]
    learned: Array  # float32 [network, sub node]: Q after the episode `teacher`
    teacher: int


class Networks:
    """Networks as `Contestants`. `learned` keeps their Q values after one of the episodes."""

    def __init__(
        self, networks: Array, judgments: int, sarsa: Sarsa, ports: Ports, teacher: int = -1
    ) -> None:
        self._networks, self._shared, self._ports = networks, (judgments, sarsa, ports), ports
        self.learned = networks["q"].copy()
        flat = len(networks), -1
        rules = make_rules(networks, judgments, sarsa)
        self._batch = _Batch(rules, networks.reshape(flat), self.learned.reshape(flat), teacher)

    def roll_out(
        self,
        state: State,
        observations: Array,
        episode: int,
        lane: int,
        who: Array,
        outcomes: Array,
    ) -> None:
        subs = np.empty_like(self._batch.subs[0])
        actions = np.empty((_PADDING + 1, len(self._ports.idle)), np.float32)[_PADDING // 2 :]
        _roll_out(state, observations, episode, lane, self._batch, who, outcomes, subs, actions)

    def policy(self, who: Array) -> NetworkPolicy:
        return NetworkPolicy(self._networks[who], *self._shared)

    def finish(self, episode: int, who: Array, policy: NetworkPolicy) -> None:
        if episode == self._batch.teacher:
            self.learned[who] = policy.networks["q"][: len(who)]


@kernel
def _roll_out(
    state: State,
    observations: Array,
    episode: int,
    lane: int,
    batch: _Batch,
    who: Array,
    outcomes: Array,
    subs: Array,
    actions: Array,
) -> None:
    robot, sensors, action = state.robots[lane], observations[lane], actions[0]
    for i in range(len(who)):
        copy_lane(state, observations, episode, lane)
        for sub in range(len(subs)):
            subs[sub] = batch.subs[who[i], sub]
        for channel in range(len(action)):
            action[channel] = 0
        mind = wake(batch.rules, subs, state.lanes[lane].seed)
        total = reward = 0.0
        while robot.steps < state.step_limit and not robot.arrived:
            mind = think(batch.rules, subs, mind, sensors, reward, action)
            reward = step_robot(
                state, lane, task.action_from(state.rules, action), observations, lane
            )
            total += reward
        outcome = outcomes[i]
        outcome.score, outcome.success = total, robot.arrived
        outcome.steps = outcome.simulated = robot.steps
        for sub in range(len(subs) if episode == batch.teacher else 0):
            batch.learned[who[i], sub] = subs[sub].q
