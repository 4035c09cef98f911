"""Runs networks, and lets them learn by SARSA as they run."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array, Record, inline, int64, kernel, uint64
from gym_robust_nav.seeds import seed_word
from gym_robust_nav import rng
from gym_robust_nav._native.instructions import either
from gym_robust_nav._native.loops import set_bits
from trainers.gnp.genome import Ports, Sarsa

JUDGMENT_TIME, PROCESSING_TIME, STEP_TIME = 1, 5, 10
BATCH = 32  # lanes that think together: their networks fit the fastest cache
_USUAL_SUB_NODES = 2
_TINY = np.float32(1e-30)  # a smaller Q is 0: denormal numbers are slow on many processors

# Where a running network is.
MIND = np.dtype(
    [
        ("node", "u8"),  # the next to run
        ("last", "u8"),  # the flat index of the sub node that ran last
        ("chance", "u8"),  # the state of its exploration's generator
        ("time", "u4"),  # used in this step
        ("owed", "f4"),  # a reward that `last` has yet to learn from
        ("active", "?"),
    ],
    align=True,
)


class Rules(NamedTuple):
    judgments: int
    sub_nodes: int
    alpha: np.float32
    gamma: np.float32
    exploring: np.uint64  # epsilon, in units of 2^-32
    rewarded: bool


def make_rules(networks: Array, judgments: int, sarsa: Sarsa) -> Rules:
    alpha, gamma, exploring = (
        np.float32(sarsa.alpha),
        np.float32(sarsa.gamma),
        sarsa.epsilon * 2**32,
    )
    return Rules(judgments, networks.shape[-1], alpha, gamma, uint64(exploring), sarsa.rewarded)


@inline
def wake(rules: Rules, subs: Array, mind: Record, seed: rng.Key) -> None:
    """Begin an episode. `subs` is one network, flattened."""
    mind.last = len(subs) - rules.sub_nodes  # the start node
    mind.node, mind.chance = subs[mind.last].next, rng.stream_key(seed, 0, rng.POLICY, 0)
    mind.active = True


@inline
def think(
    rules: Rules, subs: Array, minds: Array, sensors: Array, rewards: Array, actions: Array
) -> None:
    """Run the nodes of each active lane for one step's time. `rewards` are the last step's.

    One network's path is a chain of waits and surprises, so the lanes take a node each in turn.
    """
    thinking = 0  # a bit for each lane
    for lane in range(len(minds)):
        minds[lane].time, minds[lane].owed = 0, rewards[lane] * rules.rewarded
        thinking |= minds[lane].active << lane
    while thinking:
        if rules.sub_nodes == _USUAL_SUB_NODES:  # as a constant, that takes far fewer instructions
            thinking = _take_turns(rules, _USUAL_SUB_NODES, subs, minds, sensors, actions, thinking)
        else:
            thinking = _take_turns(rules, rules.sub_nodes, subs, minds, sensors, actions, thinking)


@inline
def _take_turns(
    rules: Rules, ways: int, subs: Array, minds: Array, sensors: Array, actions: Array, lanes: int
) -> int:
    """Run a node in each of some lanes. Returns those that have time left."""
    thinking = 0
    for lane in set_bits(lanes):
        at = uint64(lane)
        mind, own = minds[at], subs[at]
        mind.chance = mind.chance * uint64(6364136223846793005) + uint64(1442695040888963407)
        chosen = _choose(rules, uint64(ways), own, mind.node, mind.chance)
        sub, last = own[chosen], own[mind.last]
        q = last.q + rules.alpha * (mind.owed + rules.gamma * sub.q - last.q)
        last.q = either(abs(q) > _TINY, q, 0)

        judges = mind.node < uint64(rules.judgments)
        sensor, action = either(judges, sub.channel, 0), either(judges, np.uint32(0), sub.channel)
        mind.node = either(judges & (sensors[at, sensor] < sub.value), sub.otherwise, sub.next)
        actions[at, action] = either(judges, actions[at, action], sub.value)
        mind.time += either(judges, JUDGMENT_TIME, PROCESSING_TIME)
        mind.last, mind.owed = chosen, 0
        thinking |= int64(mind.time < STEP_TIME) << lane
    return thinking


@inline
def _choose(rules: Rules, ways: Any, subs: Array, node: Any, chance: rng.Key) -> Any:
    """Epsilon-greedy, with ties to the first."""
    best = first = node * ways
    for other in range(uint64(1), ways):
        best = either(subs[first + other].q > subs[best].q, first + other, best)
    middle = chance >> uint64(16) & uint64(0xFFFF)  # the lowest bits of an LCG are poor
    at_random = first + (middle * ways >> uint64(16))
    return either(chance >> uint64(32) < rules.exploring, at_random, best)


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
        alpha, gamma, epsilon, rewarded = self._sarsa
        sarsa = Sarsa(alpha * learning, gamma, epsilon * exploring, rewarded)
        self._rules = make_rules(self._networks, self._judgments, sarsa)

    def reset(self, seeds: Sequence[int] | Array) -> None:
        """Every episode begins with the Q values that the network was saved with."""
        lanes = len(seeds)
        self.networks = self._networks.take(np.arange(lanes), axis=0, mode="wrap")
        self._subs = self.networks.reshape(lanes, self._networks[0].size)
        self._actions = np.tile(np.array(self._ports.idle, np.float32), (lanes, 1))
        self._minds = np.zeros(lanes, MIND)
        self.active = self._minds["active"]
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
        _act(self._rules, self._subs, self._minds, observations, rewards, self._actions)
        return (
            self._actions[:, 0].astype(np.int64) if self._ports.discrete else self._actions.copy()
        )


@kernel
def _wake_all(rules: Rules, subs: Array, seeds: Array, minds: Array) -> None:
    for lane in range(len(minds)):
        wake(rules, subs[lane], minds[lane], seeds[lane])


@kernel
def _act(
    rules: Rules, subs: Array, minds: Array, observations: Array, rewards: Array, actions: Array
) -> None:
    for first in range(0, len(minds), BATCH):
        some = slice(first, first + BATCH)
        think(rules, subs[some], minds[some], observations[some], rewards[some], actions[some])
