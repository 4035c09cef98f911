"""Runs networks, and lets them learn by SARSA as they run."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, inline, kernel
from gym_robust_nav.seeds import seed_word
from gym_robust_nav.sim import rng
from trainers.gnp.genome import Ports, Sarsa

JUDGMENT_TIME, PROCESSING_TIME, STEP_TIME = 1, 5, 10
_TINY = np.float32(1e-30)  # a smaller Q is 0: denormal numbers are slow on many processors

MIND = np.dtype([("node", "u8"), ("last", "u8"), ("chance", "u8")])


class Rules(NamedTuple):
    judgments: int
    sub_nodes: int
    alpha: np.float32
    gamma: np.float32
    exploring: np.uint64  # epsilon, in units of 2^-32


class Mind(NamedTuple):
    """Where a running network is."""

    node: np.uint64  # the next to run
    last: np.uint64  # the flat index of the sub node that ran last
    chance: np.uint64  # the state of its exploration's generator


def make_rules(networks: Array, judgments: int, sarsa: Sarsa) -> Rules:
    alpha, gamma, exploring = (
        np.float32(sarsa.alpha),
        np.float32(sarsa.gamma),
        sarsa.epsilon * 2**32,
    )
    return Rules(judgments, networks.shape[-1], alpha, gamma, np.uint64(exploring))


@inline
def wake(rules: Rules, subs: Array, seed: rng.Key) -> Mind:
    """Begin an episode. `subs` is one network, flattened."""
    start = np.uint64(len(subs) - rules.sub_nodes)
    return Mind(np.uint64(subs[start].next), start, rng.stream_key(seed, 0, rng.POLICY, 0))


@inline
def think(
    rules: Rules, subs: Array, mind: Mind, sensors: Array, reward: float, actions: Array
) -> Mind:
    """Run nodes for one step's time. `reward` is the last step's, and goes to its last node."""
    node, last, chance = mind
    owed, time = np.float32(reward), 0
    while time < STEP_TIME:
        chance = chance * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        chosen = _choose(rules, subs, node * np.uint64(rules.sub_nodes), chance)
        sub, previous = subs[chosen], subs[last]
        q = previous.q + rules.alpha * (owed + rules.gamma * sub.q - previous.q)
        previous.q = q if abs(q) > _TINY else np.float32(0)
        owed, last = np.float32(0), chosen
        if node < np.uint64(rules.judgments):
            node = np.uint64(sub.next if sensors[sub.channel] >= sub.value else sub.otherwise)
            time += JUDGMENT_TIME
        else:
            actions[sub.channel] = sub.value
            node = np.uint64(sub.next)
            time += PROCESSING_TIME
    return Mind(node, last, chance)


@inline
def _choose(rules: Rules, subs: Array, first: np.uint64, chance: np.uint64) -> np.uint64:
    """Epsilon-greedy, with ties to the first."""
    if chance >> np.uint64(32) < rules.exploring:
        return first + np.uint64(rng.between(rng.draw(chance, 0), 0, rules.sub_nodes - 1))
    best = first
    for other in range(first + np.uint64(1), first + np.uint64(rules.sub_nodes)):
        if subs[other].q > subs[best].q:
            best = np.uint64(other)
    return best


class NetworkPolicy:
    """A `Policy` that runs one network in all lanes, or a network of its own in each."""

    def __init__(self, networks: Array, judgments: int, sarsa: Sarsa, ports: Ports) -> None:
        self._networks, self._judgments, self._sarsa, self._ports = (
            networks,
            judgments,
            sarsa,
            ports,
        )
        self.switch(learning=True, exploring=True)
        self.reset([0] * len(networks))

    def switch(self, learning: bool, exploring: bool) -> None:
        """Turn SARSA's updates and its random choices on or off, from the next step."""
        alpha, gamma, epsilon = self._sarsa
        sarsa = Sarsa(alpha * learning, gamma, epsilon * exploring)
        self._rules = make_rules(self._networks, self._judgments, sarsa)

    def reset(self, seeds: Sequence[int] | Array) -> None:
        """Every episode begins with the Q values that the network was saved with."""
        lanes = len(seeds)
        self.networks = self._networks.take(np.arange(lanes), axis=0, mode="wrap")
        self.active = np.ones(lanes, bool)
        self._subs = self.networks.reshape(lanes, self._networks[0].size)
        self._actions = np.tile(np.array(self._ports.idle, np.float32), (lanes, 1))
        self._minds = np.zeros(lanes, MIND)
        _wake_all(
            self._rules, self._subs, np.array([*map(seed_word, seeds)], np.uint64), self._minds
        )

    def act(self, observations: Array, rewards: Array) -> Array:
        observations = np.ascontiguousarray(observations, np.float32)
        rewards = np.ascontiguousarray(rewards, np.float64)
        shape = len(self._minds), self._ports.sensors
        if observations.shape != shape or rewards.shape != shape[:1]:
            raise ValueError(
                f"after reset with {shape[0]} seeds, this network needs observations of the shape "
                f"{shape} and as many rewards, not {observations.shape} and {rewards.shape}"
            )
        _act(
            self._rules, self._subs, self._minds, self.active, observations, rewards, self._actions
        )
        return (
            self._actions[:, 0].astype(np.int64) if self._ports.discrete else self._actions.copy()
        )


@kernel
def _wake_all(rules: Rules, subs: Array, seeds: Array, minds: Array) -> None:
    for lane in range(len(minds)):
        mind = minds[lane]
        mind.node, mind.last, mind.chance = wake(rules, subs[lane], seeds[lane])


@kernel
def _act(
    rules: Rules,
    subs: Array,
    minds: Array,
    active: Array,
    observations: Array,
    rewards: Array,
    actions: Array,
) -> None:
    for lane in range(len(minds)):
        if active[lane]:
            mind = minds[lane]
            before = Mind(mind.node, mind.last, mind.chance)
            mind.node, mind.last, mind.chance = think(
                rules, subs[lane], before, observations[lane], rewards[lane], actions[lane]
            )
