"""A controller is a plain function, `act(agent, observation, reward, action)`."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from gym_robust_nav import rng
from gym_robust_nav._native import Array, Record, inline, kernel, uint64
from gym_robust_nav._native.loops import true_indices
from gym_robust_nav._native.packed import Packed, Repacking, unpack
from gym_robust_nav._native.records import BATCH, clear_record, new_batches, record_at
from gym_robust_nav.geometry.robots import new_flags
from gym_robust_nav.seeds import seed_word

_USABLE: Any = "CAW"  # A kernel's arrays are in C order, aligned and writable.
# These are kept for each agent, beside the controller's own fields.
_STATE = {"who": "i8", "key": "u8", "reward": "f8", "total": "f8", "episode": "i8", "acting": "?"}


class Agent(NamedTuple):
    """One individual in one episode."""

    params: Any
    genome: Array  # It is the individual's row of `genomes`, and must not be changed.
    memory: Array  # It is the agent's own, and all zeros when the episode begins.
    state: Record  # So are the `state_fields`. It also has `who` and a random `key`.


class Agents(NamedTuple):
    """What a number of agents remember."""

    states: Array  # batches
    memory: Array  # [agent, number]


class Compiled(NamedTuple):
    act: Any
    begin: Any
    end: Any
    advance: Any
    genomes: Array
    params: Any


@dataclass(frozen=True, eq=False)
class Controller(Repacking):
    """One function with the genomes of many individuals.

    `act` writes into `action`, an array that keeps its values from step to step. A `Discrete`
    action is its only entry. `reward` is the last step's. If `act` returns True, it is called again
    in the same step after the other agents have had a turn, which keeps the processor busier than a
    loop inside it would.
    """

    act: Callable[[Agent, Array, float, Array], Any]
    genomes: Array  # [individual, ...]
    params: Any = None  # It may hold numbers, arrays, and tuples of them.
    _: KW_ONLY
    memory_size: int = 0
    memory_type: npt.DTypeLike = np.float32
    state_fields: Mapping[str, Any] = field(default_factory=dict)
    begin: Callable[[Agent], None] | None = None  # It is called as an episode begins.
    end: Callable[[Agent, Record, Record], None] | None = None  # (agent, robot, episode)
    advance: Any = None  # In rollouts, this exact shortcut replaces `act` and the step.
    side_by_side: int = BATCH  # So many agents run at once. Fewer may fit the cache better.

    def new_agents(self, count: int) -> Agents:
        states = new_batches({**_STATE, **self.state_fields}, count)
        return Agents(states, np.zeros((count, self.memory_size), self.memory_type))

    @functools.cached_property
    def packed(self) -> Packed:
        genomes = np.require(self.genomes, requirements=_USABLE)
        return Packed(
            [Compiled(self.act, self.begin, self.end, self.advance, genomes, self.params)]
        )


class ControllerPolicy(Repacking):
    """A `Policy` that runs individual `who[i]` in episode i, or else the first in all."""

    def __init__(
        self,
        controller: Controller,
        sensors: int,
        idle: Any,
        discrete: bool,
        who: Array | None = None,
    ) -> None:
        """`idle` has each number of an action before `act` has set it."""
        self.controller, self._who = controller, np.zeros(1, int) if who is None else who
        self._sensors, self._idle = sensors, np.array(idle, np.float32, ndmin=1)
        self._discrete = discrete
        self.reset([0] * len(self._who))

    def reset(self, seeds: Sequence[int] | Array) -> None:
        self.agents, self.active = self.controller.new_agents(len(seeds)), np.ones(len(seeds), bool)
        self._actions = np.tile(self._idle, (len(seeds), 1))
        words = np.array([*map(seed_word, seeds)], np.uint64)
        _begin_all(self.controller.packed, self.agents, np.resize(self._who, len(seeds)), words)

    def act(self, observations: Array, rewards: Array | None = None) -> Array:
        """Agents that are not `active` stay as they are."""
        count = len(self.active)
        observations = np.require(observations, np.float32, _USABLE)
        rewards = np.zeros(count) if rewards is None else np.require(rewards, np.float64, _USABLE)
        if rewards.shape != (count,) or not self._fits(observations.shape):
            raise ValueError(
                f"after reset with {count} seeds, this controller needs observations of the shape "
                f"{(count, self._sensors)} and as many rewards, not {observations.shape} and "
                f"{rewards.shape}"
            )
        _act_all(
            self.controller.packed, self.agents, self.active, observations, rewards, self._actions
        )
        return self._actions[:, 0].astype(np.int64) if self._discrete else self._actions.copy()

    def _fits(self, shape: tuple[int, ...]) -> bool:
        return shape == (len(self.active), self._sensors)


@inline
def agent_at(controller: Compiled, states: Record, memory: Array, index: int) -> Agent:
    """Of one batch of agents."""
    state = record_at(states, index)
    return Agent(
        controller.params, controller.genomes[uint64(state.who)], memory[uint64(index)], state
    )


@inline
def begin_agent(
    controller: Compiled, states: Record, memory: Array, index: int, who: int, seed: rng.Key
) -> None:
    state, numbers = record_at(states, index), memory[index].view(np.uint8)
    clear_record(state)
    state.who, state.key, state.acting = who, rng.stream_key(seed, 0, rng.POLICY, 0), True
    for i in range(len(numbers)):
        numbers[i] = 0
    _call_if_given(controller.begin, agent_at(controller, states, memory, index))


@inline
def act_batch(
    controller: Compiled, states: Record, memory: Array, observations: Array, actions: Array
) -> None:
    """Let each agent that is `acting` choose, given its `reward`."""
    waiting, again = new_flags(), True
    for i in range(BATCH):
        waiting[i] = record_at(states, i).acting
    while again:
        again = False
        for i in true_indices(waiting):
            agent, at = agent_at(controller, states, memory, i), uint64(i)
            waiting[at] = bool(
                controller.act(agent, observations[at], agent.state.reward, actions[at])
            )
            again |= waiting[at]


@inline
def _call_if_given(function: Any, agent: Agent) -> None:
    if function is not None:
        function(agent)


@kernel
def _begin_all(packed: Packed, agents: Agents, who: Array, seeds: Array) -> None:
    for i in range(len(seeds)):
        states, memory = agents.states[i // BATCH], agents.memory[i - i % BATCH :]
        begin_agent(unpack(packed, 0), states, memory, i % BATCH, who[i], seeds[i])


@kernel
def _act_all(
    packed: Packed,
    agents: Agents,
    active: Array,
    observations: Array,
    rewards: Array,
    actions: Array,
) -> None:
    for first in range(0, len(active), BATCH):
        states = agents.states[first // BATCH]
        for i in range(min(len(active) - first, BATCH)):
            state = record_at(states, i)
            state.acting, state.reward = active[first + i], rewards[first + i]
        act_batch(
            unpack(packed, 0), states, agents.memory[first:], observations[first:], actions[first:]
        )
