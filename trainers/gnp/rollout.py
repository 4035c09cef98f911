"""Whole episodes of networks, compiled."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, kernel
from gym_robust_nav.sim.replaying import TRACKS, Replay, begin_replay
from gym_robust_nav.sim.stepping import step_robots
from trainers.gnp.controller import MIND, NetworkPolicy, Rules, make_rules, think, wake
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
        subs = np.empty((TRACKS, self._batch.subs.shape[1]), SUB_NODE)
        _roll_out(replay, self._batch, games, subs, np.empty(TRACKS, MIND))

    def policy(self, who: Array) -> NetworkPolicy:
        return NetworkPolicy(self._networks[who], *self._shared)

    def finish(self, episode: int, who: Array, policy: NetworkPolicy) -> None:
        if episode == self._batch.teacher:
            self.learned[who] = policy.networks["q"][: len(who)]


@kernel
def _roll_out(replay: Replay, batch: _Batch, games: Array, subs: Array, minds: Array) -> None:
    state, first = replay.state, replay.first
    robots, actions = state.robots[first:], replay.action_rows[first:]
    sensors, rewards = replay.results.observations[first:], replay.results.rewards[first:]
    for done in range(0, len(games), TRACKS):
        some = games[done : done + TRACKS]
        for i in range(len(some)):
            begin_replay(replay, some[i].lane, first + i)
            for sub in range(subs.shape[1]):
                subs[i, sub] = batch.subs[some[i].who, sub]
            for channel in range(actions.shape[1]):
                actions[i, channel] = 0
            wake(batch.rules, subs[i], minds[i], state.lanes[first + i].seed)
        resting = 0
        while resting < len(some):
            think(batch.rules, subs, minds[: len(some)], sensors, rewards, actions)
            resting = step_robots(
                state, replay.actions, replay.results, first, first + len(some), None
            )
            for i in range(len(some)):
                some[i].score += rewards[i]
                minds[i].active = not robots[i].resting
        for i in range(len(some)):
            game = some[i]
            game.steps = game.simulated = robots[i].steps
            game.success = robots[i].arrived
            for sub in range(subs.shape[1] if game.episode == batch.teacher else 0):
                batch.learned[game.who, sub] = subs[i, sub].q
