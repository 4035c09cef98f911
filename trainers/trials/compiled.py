"""Trials in compiled rollouts, on the envs' own kernels and on every core."""

from collections.abc import Sequence

import numpy as np

from gym_robust_nav.envs.config import WorldConfig
from gym_robust_nav.envs.simulation import Simulation
from gym_robust_nav.jit import Array
from gym_robust_nav.threads import run_jobs
from trainers.trials.protocol import OUTCOME, Condition, Contestants

_LANES_APART = 16  # keeps the lanes of two threads off each other's cache lines
_STEPS_A_JOB = 2_000_000  # at most, so that Ctrl-C never waits long
_JOBS_A_THREAD = 4  # at least, so that the threads finish together


class CompiledTrials:
    """Lane i holds the start of episode i. Each thread replays those in a lane of its own."""

    def __init__(
        self, config: WorldConfig, conditions: Sequence[Condition], steps: int, threads: int
    ) -> None:
        self.simulated = 0
        self._episodes, self._threads = len(conditions), threads
        lanes = self._episodes + _LANES_APART * threads
        self._simulation = Simulation(config, lanes, step_limit=steps)
        self._observations = self._simulation.new_observations()
        for condition in set(conditions) - {Condition()}:
            sharing = np.flatnonzero([other == condition for other in conditions])
            if condition.undisturbed:
                self._simulation.apply_options(sharing, {"disturbance": 0})
            if condition.fault is not None:
                self._simulation.set_faults(sharing, [*config.faults, condition.fault])

    def begin(self, seeds: Array) -> None:
        lanes = np.arange(self._episodes)
        self._simulation.count_episodes(lanes, seeds)
        self._simulation.start_episodes(self._observations, lanes)

    def run(self, contestants: Contestants, who: Array, episodes: Sequence[int]) -> Array:
        state = self._simulation.state
        outcomes = np.zeros((len(episodes), len(who)), OUTCOME)
        even_share = -(-outcomes.size // (_JOBS_A_THREAD * self._threads))
        size = max(1, min(_STEPS_A_JOB // state.step_limit, even_share))
        parts = -(-len(who) // size)

        def roll_out(thread: int, job: int) -> None:
            row, part = divmod(job, parts)
            some = slice(part * size, (part + 1) * size)
            lane = self._episodes + _LANES_APART * (thread + 1) - 1
            contestants.roll_out(
                state, self._observations, episodes[row], lane, who[some], outcomes[row, some]
            )

        run_jobs(self._threads, len(episodes) * parts, roll_out)
        self.simulated += int(outcomes["simulated"].sum())
        return outcomes.T
