"""Whole episodes of networks, compiled."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array, kernel
from gym_robust_nav.sim.replaying import Replay, copy_lane
from gym_robust_nav._native.instructions import claim
from gym_robust_nav.sim.simd.squads import member_at
from gym_robust_nav.sim.stepping import step_robots
from trainers.gnp.controller import BATCH, MIND, NetworkPolicy, Rules, make_rules, think, wake
from trainers.gnp.genome import SUB_NODE, Ports, Sarsa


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
        self._networks, self._shared = networks, (judgments, sarsa, ports)
        self.learned = networks["q"].copy()
        flat = len(networks), -1
        rules = make_rules(networks, judgments, sarsa)
        self._batch = _Batch(rules, networks.reshape(flat), self.learned.reshape(flat), teacher)

    def roll_out(self, replay: Replay, games: Array) -> None:
        subs = np.empty((BATCH, self._batch.subs.shape[1]), SUB_NODE)
        _roll_out(replay, self._batch, games, subs, np.empty(BATCH, MIND), np.empty(BATCH))

    def policy(self, who: Array) -> NetworkPolicy:
        return NetworkPolicy(self._networks[who], *self._shared)

    def finish(self, episode: int, who: Array, policy: NetworkPolicy) -> None:
        if episode == self._batch.teacher:
            self.learned[who] = policy.networks["q"][: len(who)]


@kernel
def _roll_out(
    replay: Replay, batch: _Batch, games: Array, subs: Array, minds: Array, rewards: Array
) -> None:
    state, first = replay.state, replay.first
    sensors, actions = replay.observations[first:], replay.action_rows[first:]
    size = -(-replay.share // -(-replay.share // BATCH))  # so that the threads finish together
    while True:
        some = games[claim(replay.taken, size) :][:size]
        if not len(some):
            return
        for i in range(len(some)):
            copy_lane(replay, some[i].lane, first + i)
            for sub in range(subs.shape[1]):
                subs[i, sub] = batch.subs[some[i].who, sub]
            for channel in range(actions.shape[1]):
                actions[i, channel] = 0
            wake(batch.rules, subs[i], minds[i], state.lanes[first + i].seed)
            rewards[i] = 0
        running = len(some)
        while running:
            think(batch.rules, subs, minds[: len(some)], sensors, rewards, actions)
            step_robots(state, replay.actions, replay.observations, first, first + len(some), None)
            for i in range(len(some)):
                robot = member_at(state.robots, first + i)
                rewards[i] = robot.pay if robot.stepping else 0.0
                some[i].score += rewards[i]
                running -= robot.stepping & robot.resting
                minds[i].active = not robot.resting
        for i in range(len(some)):
            game, robot = some[i], member_at(state.robots, first + i)
            game.steps = game.simulated = robot.steps
            game.success = robot.arrived
            for sub in range(subs.shape[1] if game.episode == batch.teacher else 0):
                batch.learned[game.who, sub] = subs[i, sub].q
