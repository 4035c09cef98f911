"""Whole episodes of any controller in any task, compiled, and on every core.

Each episode's start is drawn once, in an env of its own. Each thread has a batch of envs, its
*slots*, and plays copies of those starts in them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array, Record, inline, kernel, routine
from gym_robust_nav._native.instructions import fetch_add
from gym_robust_nav._native.loops import true_indices
from gym_robust_nav._native.memory import aligned_zeros, copy_array
from gym_robust_nav._native.packed import Packed, unpack
from gym_robust_nav._native.records import BATCH, clear_record, copy_record, record_at
from gym_robust_nav.faults.injector import channels_of
from gym_robust_nav.faults.kernels import copy_faults
from gym_robust_nav.geometry.crowds import robot_at
from gym_robust_nav.geometry.robots import forget_surroundings, new_flags, world_of
from gym_robust_nav.geometry.scene import FIRST_ENV, copy_variant
from gym_robust_nav.sim.controller import (
    Agents,
    Compiled,
    Controller,
    act_batch,
    agent_at,
    begin_agent,
)
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.sim.state import Physics
from gym_robust_nav.task import Task
from gym_robust_nav.threads import run_threads

# One individual in one episode, and how it went.
EPISODE = np.dtype(
    [
        ("who", "i8"),
        ("episode", "i8"),
        ("score", "f8"),  # It is the return, unless the controller's `end` changes it.
        ("steps", "i8"),
        ("simulated", "i8"),  # It leaves out the steps that a shortcut skipped.
        ("success", "?"),
        ("pose", "f8", 3),  # It is the last, on the map. Only rollouts record it.
    ],
    align=True,
)

_STEPS_A_CALL = 16_000_000  # With no more than these, Ctrl-C never waits long.
_STEPS_A_DRIFTING_BODY = 2  # This is about what it costs.
_EPISODES_A_THREAD = 16  # Fewer run side by side as quickly as one.


class Slots(NamedTuple):
    """One thread's part of a simulation."""

    physics: Physics
    first: int  # Its batch begins with this env.
    first_start: int  # The envs from this one on hold the episodes' starts.
    world_changes: bool
    idle: Array  # It is the action before a controller has set it.
    actions: Array
    action_rows: Array  # This is the same memory as [env, number], whatever the task.
    observations: Array


class Rollouts:
    """`episodes` episodes, for any number of individuals to play."""

    def __init__(self, task: Task, episodes: int, step_limit: int, threads: int = 1) -> None:
        self.envs = BATCH * threads + np.arange(episodes)  # Each holds one episode's start.
        self.simulation = simulation = Simulation(task, self.envs[-1] + 1, step_limit=step_limit)
        self._observations = aligned_zeros(simulation.observation_shape, np.float32)
        bodies = max(len(scenario.scene.bodies) for scenario in simulation.scenarios)
        drifts = step_limit // task.drift_every if task.drift_every else 0
        work = step_limit + drifts * bodies * _STEPS_A_DRIFTING_BODY
        self._threads, self._most = threads, threads * max(1, _STEPS_A_CALL // work)
        self._slots: list[Packed] = []

    def begin(self, seeds: Array) -> None:
        """Draw the episodes. Give `simulation` any faults or disturbances before the first call."""
        self.simulation.count_episodes(self.envs, seeds)
        self.simulation.start_episodes(self._observations, self.envs)
        self._slots = self._slots or [Packed([self._new_slots(i)]) for i in range(self._threads)]
        for packed in self._slots:
            if lists := packed.values[0].physics.state.lists:
                lists.labels.view(np.uint8)[:] = 0

    def play(self, controller: Controller, episodes: Array) -> None:
        """Fill in how each `EPISODE` of a flat array goes, given its `who` and `episode`."""
        for first in range(0, len(episodes), self._most):
            self._play_some(controller, episodes[first : first + self._most])

    def _play_some(self, controller: Controller, episodes: Array) -> None:
        threads = min(self._threads, -(-len(episodes) // _EPISODES_A_THREAD))
        share, taken = -(-len(episodes) // threads), np.zeros(1, np.int64)
        packed = controller.packed
        used = -(-share // -(-share // controller.side_by_side))  # The threads finish together.
        agents = [controller.new_agents(used) for _ in range(threads)]
        run_threads(
            threads, lambda i: _roll_out(self._slots[i], packed, agents[i], episodes, taken)
        )

    def _new_slots(self, thread: int) -> Slots:
        simulation, state, task = self.simulation, self.simulation.state, self.simulation.task
        changes = bool(task.drift_every or task.animate)
        if state.lists and not changes:
            state = state._replace(lists=state.lists.with_cache())
        idle = channels_of(task.action_space(), 0).idle.astype(simulation.actions.dtype)
        actions = simulation.actions, simulation.actions.reshape(simulation.size, -1)
        places = BATCH * thread, int(self.envs[0])
        return Slots(
            simulation.physics_for(state), *places, changes, idle, *actions, self._observations
        )


@kernel
def _roll_out(
    packed: Packed, packed_controller: Packed, agents: Agents, episodes: Array, taken: Array
) -> None:
    """Play the episodes that no other thread takes. A slot that is done takes the next."""
    slots, controller, used = unpack(packed, 0), unpack(packed_controller, 0), 0
    states, robots = agents.states[0], slots.physics.state.robots[slots.first // BATCH]
    while used < len(agents.memory) and _take(
        packed, packed_controller, agents, episodes, taken, used
    ):
        used += 1
    while used:
        _advance(controller.advance, slots, controller, agents, used)
        ended = new_flags()
        for i in range(BATCH):
            ended[i] = record_at(robots, i).done & (i < used)
        for i in true_indices(ended):
            while i < used and record_at(robots, i).done:
                _record(
                    controller.end,
                    agent_at(controller, states, agents.memory, i),
                    record_at(robots, i),
                    episodes,
                )
                if not _take(packed, packed_controller, agents, episodes, taken, i):
                    used -= 1
                    _move_slot(packed, agents, used, i)  # This keeps the busy slots together.


@inline
def _advance(shortcut: Any, slots: Slots, controller: Compiled, agents: Agents, used: int) -> None:
    if shortcut is not None:
        shortcut(slots, controller, agents, used)
    else:
        first, states, physics = slots.first, agents.states[0], slots.physics
        act_batch(
            controller, states, agents.memory, slots.observations[first:], slots.action_rows[first:]
        )
        physics.move(slots.actions, first, first + used)
        physics.sense(slots.observations, first, first + used)
        for i in range(used):
            state = record_at(states, i)
            state.reward = record_at(physics.state.robots[first // BATCH], i).reward
            state.total += state.reward


@routine
def _take(
    packed: Packed,
    packed_controller: Packed,
    agents: Agents,
    episodes: Array,
    taken: Array,
    slot: int,
) -> bool:
    """Begin the next episode in a slot, if there is one."""
    slots, index = unpack(packed, 0), fetch_add(taken, 1)
    if index >= len(episodes):
        return False
    _copy_env(packed, slots.first_start + episodes[index].episode, slots.first + slot)
    copy_array(slots.idle, slots.action_rows[slots.first + slot])
    seed, states = slots.physics.state.envs[slots.first + slot].seed, agents.states[0]
    begin_agent(
        unpack(packed_controller, 0), states, agents.memory, slot, episodes[index].who, seed
    )
    record_at(states, slot).episode = index
    return True


@inline
def _record(end: Any, agent: Any, robot: Record, episodes: Array) -> None:
    episode = episodes[agent.state.episode]
    episode.score, episode.success = agent.state.total, robot.success
    episode.steps = episode.simulated = robot.steps
    episode.pose[0], episode.pose[1] = robot.x, robot.y
    episode.pose[2] = math.atan2(robot.sin, robot.cos)
    if end is not None:
        end(agent, robot, episode)


@routine
def _move_slot(packed: Packed, agents: Agents, source: int, target: int) -> None:
    slots, states = unpack(packed, 0), agents.states[0]
    if source != target:
        _copy_env(packed, slots.first + source, slots.first + target)
        copy_array(slots.action_rows[slots.first + source], slots.action_rows[slots.first + target])
        copy_record(record_at(states, source), record_at(states, target))
        copy_array(agents.memory[source], agents.memory[target])
    clear_record(record_at(states, source))
    clear_record(robot_at(slots.physics.state.robots, slots.first + source))


@routine
def _copy_env(packed: Packed, source: int, target: int) -> None:
    """The two share a variant of the map, unless it changes."""
    slots = unpack(packed, 0)
    state, robot = slots.physics.state, robot_at(slots.physics.state.robots, target)
    state.envs[target] = state.envs[source]
    copy_record(robot_at(state.robots, source), robot)
    forget_surroundings(robot)
    copy_array(slots.observations[source], slots.observations[target])
    copy_faults(state.faults, source, target)
    if slots.world_changes:
        copy_variant(
            world_of(state.worlds, robot).variants, state.envs[source].variant, FIRST_ENV + target
        )
        state.envs[target].variant = robot.variant = FIRST_ENV + target
