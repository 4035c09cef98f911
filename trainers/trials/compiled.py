"""Trials in compiled rollouts, on the envs' own kernels and on every core."""

from collections.abc import Sequence

from gym_robust_nav._native import Array
from gym_robust_nav.sim.rollout import Rollouts
from gym_robust_nav.task import Task
from trainers.trials.protocol import Condition, Contestants, new_games


class CompiledTrials:
    def __init__(
        self, task: Task, conditions: Sequence[Condition], steps: int, threads: int
    ) -> None:
        self.simulated = 0
        self._rollouts = Rollouts(task, len(conditions), steps, threads)
        simulation = self._rollouts.simulation
        for condition in dict.fromkeys(conditions):
            sharing = self._rollouts.envs[[other == condition for other in conditions]]
            if condition.undisturbed:
                simulation.apply_options(sharing, {"disturbance": 0})
            if condition.fault is not None:
                simulation.set_faults(sharing, [*task.faults, condition.fault])

    def begin(self, seeds: Array) -> None:
        self._rollouts.begin(seeds)

    def run(self, contestants: Contestants, who: Array, episodes: Sequence[int]) -> Array:
        table = new_games(who, episodes)
        self._rollouts.play(contestants.controller, table.reshape(-1))
        self.simulated += int(table["simulated"].sum())
        return table.T
