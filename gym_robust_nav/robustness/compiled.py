"""Takes many steps of a compiled controller in one call, with the result of one call a step.

Unlike a rollout in training, it leaves each episode in its own env, where metrics can read it.
"""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array, kernel
from gym_robust_nav._native.packed import Bound, Packed, unpack
from gym_robust_nav._native.records import BATCH, record_at
from gym_robust_nav.sim.controller import Agents, ControllerPolicy, act_batch
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.sim.state import Physics
from gym_robust_nav.threads import run_threads

MOST_STEPS = 100  # Those of one call.
_STEPS_A_THREAD = 50_000  # Fewer are taken sooner than a thread wakes.
_REFUSED = -1


class _Job(NamedTuple):
    physics: Physics
    controller: Packed
    agents: Agents
    observations: Array
    chosen: Array  # float32 [env, number]
    valid: tuple[Any, Any]
    actions: Array
    action_rows: Array  # This is the same memory as [env, number].
    rewards: Array  # [step, env]


def is_compiled(policy: Any) -> bool:
    return getattr(policy.act, "__func__", None) is ControllerPolicy.act


class CompiledSteps:
    """It goes on from a step that Python took, which has shown that the policy fits the task."""

    def __init__(
        self, simulation: Simulation, policy: Any, observations: Array, actions: Array, threads: int
    ) -> None:
        size, self._threads, self._rule = simulation.size, threads, simulation.action_format.rule
        self._rewards = np.empty((MOST_STEPS, size))
        chosen = np.array(actions, np.float32).reshape(size, -1), simulation.action_format.valid
        taken = simulation.actions, simulation.actions.reshape(size, -1)
        agents = policy.controller.packed, policy.agents
        job = _Job(simulation.physics, *agents, observations, *chosen, *taken, self._rewards)
        self._advance = Bound(_advance, [Packed([job])], 0, 0, 0).unchecked

    def advance(self, steps: int) -> tuple[Array, bool]:
        """The rewards [step, env], and whether all the episodes are over."""
        rewards, going = self._rewards[:steps], []
        threads = max(1, min(self._threads, rewards.size // _STEPS_A_THREAD))
        run_threads(threads, lambda thread: going.append(self._advance(steps, thread, threads)))
        if _REFUSED in going:
            raise ValueError(f"each action must be {self._rule}")
        return rewards, not any(going)


@kernel
def _advance(packed: Packed, steps: int, thread: int, threads: int) -> int:
    """Returns how many of this thread's episodes go on."""
    job, going = unpack(packed, 0), 0
    controller, (least, most) = unpack(job.controller, 0), job.valid
    for first in range(thread * BATCH, len(job.chosen), threads * BATCH):
        robots, states = job.physics.state.robots[first // BATCH], job.agents.states[first // BATCH]
        count = live = min(BATCH, len(job.chosen) - first)
        chosen, actions = job.chosen[first:], job.action_rows[first:]
        for step in range(steps):
            rewards = job.rewards[step, first : first + count]
            if not live:
                rewards[:] = 0
                continue
            for i in range(count):
                state, robot = record_at(states, i), record_at(robots, i)
                state.acting, state.reward = not robot.done, robot.reward
            act_batch(
                controller, states, job.agents.memory[first:], job.observations[first:], chosen
            )
            refused, live = False, 0
            for i in range(count * chosen.shape[1]):
                actions.flat[i] = chosen.flat[i]
                refused |= not ((least <= actions.flat[i]) & (actions.flat[i] <= most))
            if refused:
                return _REFUSED
            job.physics.move(job.actions, first, first + count)
            job.physics.sense(job.observations, first, first + count)
            for i in range(count):
                rewards[i] = record_at(robots, i).reward
                live += not record_at(robots, i).done
        going += live
    return going
