"""Estimates the seconds of one core that episodes take. No clock is read, so results repeat."""

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.compiled import is_compiled
from gym_robust_nav.robustness.policy import Policy
from gym_robust_nav.robustness.sb3_policy import SB3Policy
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.task import Task

_ENV, _FAULT, _SHAPE, _CORNER = 6e-3, 1e-3, 5e-5, 5e-6  # Making an env costs these.
_RESET, _STEP, _RAY, _WEIGHT = 5e-5, 2e-8, 1e-8, 6e-11
_PYTHON_CALL, _TORCH_CALL, _PYTHON_ACTION, _WRAPPED_STEP = 2.5e-5, 2e-4, 1.5e-8, 3e-5


class Costs:
    """Those of one policy in one task. A slow policy may give its own `seconds_a_step`."""

    def __init__(self, task: Task, policy: Policy, is_bare: bool) -> None:
        self._is_bare, self._is_compiled = is_bare, is_bare and is_compiled(policy)
        self._call = _TORCH_CALL if isinstance(policy, SB3Policy) else _PYTHON_CALL
        if is_compiled(policy):
            acting = _WEIGHT * policy.controller.genomes.shape[1]  # type: ignore[attr-defined]
        else:
            acting = _PYTHON_ACTION * len(task.sensors())
        self._acting: float = getattr(policy, "seconds_a_step", acting)
        rays = task.rays()
        self._step = _STEP + _RAY * np.size(rays.angles if rays else ())
        self._step += 0 if is_bare else _WRAPPED_STEP
        self.of_a_map = _cost_of_a_map(task) if task.is_simulated else 0.0

    @property
    def of_a_step(self) -> float:
        return self._step + self._acting

    def of_envs(self, task: Task, episodes: int) -> float:
        """Unless the env is bare, each episode has one of its own."""
        faults = sum(len(fault.choices()) for fault in task.faults)
        one = _FAULT * faults + (_ENV + self.of_a_map * len(task.maps)) * task.is_simulated
        return one * (1 if self._is_bare else episodes)

    def of_episodes(self, steps: Array, from_python: bool = False) -> float:
        """From Python, a policy acts in every episode until the longest has ended."""
        seconds = _RESET * len(steps) + self._step * int(steps.sum())
        acted = steps.sum() if self._is_compiled else steps.max() * len(steps)
        calls = steps.max() * (from_python or not self._is_compiled)
        return float(seconds + self._acting * acted + self._call * calls)


def _cost_of_a_map(task: Task) -> float:
    simulation = Simulation(task)
    simulation.reset(simulation.new_observations(), None, [0])
    world = simulation.world(0)
    return sum(_SHAPE + _CORNER * shape.corners for shape in (*world.walls, *world.obstacles))
