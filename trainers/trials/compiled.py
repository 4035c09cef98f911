"""Trials in compiled rollouts, on the envs' own kernels and on every core."""

from collections.abc import Sequence

import numpy as np

from gym_robust_nav.envs.config import WorldConfig
from gym_robust_nav.envs.simulation import Simulation
from gym_robust_nav.jit import Array
from gym_robust_nav.sim.replaying import TRACKS, Replay
from gym_robust_nav.threads import run_jobs
from trainers.trials.protocol import GAME, Condition, Contestants

_LANES_A_THREAD = 2 * TRACKS  # the spare ones keep two threads off each other's cache lines
_STEPS_A_JOB = 4_000_000  # at most, so that Ctrl-C never waits long
_STEPS_A_DRIFTING_BODY = 2  # what it costs, about
_JOBS_A_THREAD = 4  # at least, so that the threads finish together


class CompiledTrials:
    """A lane holds the start of each episode. Each thread replays those in lanes of its own."""

    def __init__(
        self, config: WorldConfig, conditions: Sequence[Condition], steps: int, threads: int
    ) -> None:
        self.simulated = 0
        self._lanes = _LANES_A_THREAD * threads + np.arange(len(conditions))
        self._simulation = simulation = Simulation(config, self._lanes[-1] + 1, step_limit=steps)
        for condition in set(conditions) - {Condition()}:
            sharing = self._lanes[[other == condition for other in conditions]]
            if condition.undisturbed:
                simulation.apply_options(sharing, {"disturbance": 0})
            if condition.fault is not None:
                simulation.set_faults(sharing, [*config.faults, condition.fault])
        drifts = steps // config.drift_every if config.drift_every else 0
        work = steps + drifts * len(simulation.state.scene.bodies) * _STEPS_A_DRIFTING_BODY
        self._most_games = max(1, _STEPS_A_JOB // work)
        self._openings = simulation.new_observations()
        self._replays = [self._new_replay(_LANES_A_THREAD * thread) for thread in range(threads)]

    def begin(self, seeds: Array) -> None:
        self._simulation.count_episodes(self._lanes, seeds)
        self._simulation.start_episodes(self._openings, self._lanes)

    def run(self, contestants: Contestants, who: Array, episodes: Sequence[int]) -> Array:
        table = np.zeros((len(episodes), len(who)), GAME)
        table["who"], table["episode"] = who, np.array(episodes)[:, None]
        table["lane"] = self._lanes[table["episode"]]
        games, threads = table.reshape(-1), len(self._replays)
        size = min(self._most_games, max(TRACKS, len(games) // (_JOBS_A_THREAD * threads)))
        size = size // TRACKS * TRACKS or size

        def roll_out(thread: int, job: int) -> None:
            contestants.roll_out(self._replays[thread], games[job * size : (job + 1) * size])

        run_jobs(threads, -(-len(games) // size), roll_out)
        self.simulated += int(games["simulated"].sum())
        return table.T

    def _new_replay(self, first: int) -> Replay:
        simulation = self._simulation
        actions: Array = np.zeros(simulation.action_shape, simulation.config.action_dtype)
        rows = actions.reshape(len(actions), -1)
        return Replay(
            simulation.state, first, self._openings, actions, rows, simulation.new_results()
        )
