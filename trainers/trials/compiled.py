"""Trials in compiled rollouts, on the envs' own kernels and on every core."""

from collections.abc import Sequence

import numpy as np

from gym_robust_nav.task import Task
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav._native import Array
from gym_robust_nav.sim.replaying import TRACKS, Replay
from gym_robust_nav._native.vector_arrays import aligned_zeros
from gym_robust_nav.threads import run_threads
from trainers.trials.protocol import Condition, Contestants, new_games

_LANES_A_THREAD = TRACKS + 16  # the spare ones keep two threads off each other's cache lines
_STEPS_A_CALL = 16_000_000  # at most, so that Ctrl-C never waits long
_STEPS_A_DRIFTING_BODY = 2  # what it costs, about
_GAMES_A_THREAD = 16  # fewer run side by side as quickly as one


class CompiledTrials:
    """A lane holds the start of each episode. Each thread replays those in lanes of its own."""

    def __init__(
        self, config: Task, conditions: Sequence[Condition], steps: int, threads: int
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
        self._most_games = threads * max(1, _STEPS_A_CALL // work)
        self._taken = np.zeros(1, np.int64)
        self._openings = np.zeros(simulation.observation_shape, np.float32)
        self._replays = [self._new_replay(_LANES_A_THREAD * thread) for thread in range(threads)]

    def begin(self, seeds: Array) -> None:
        self._simulation.count_episodes(self._lanes, seeds)
        self._simulation.start_episodes(self._openings, self._lanes)
        for replay in self._replays:
            replay.observations[:] = self._openings
            if replay.state.patches:
                replay.state.patches.forget()

    def run(self, contestants: Contestants, who: Array, episodes: Sequence[int]) -> Array:
        table = new_games(who, episodes)
        table["lane"] = self._lanes[table["episode"]]
        games = table.reshape(-1)
        for first in range(0, len(games), self._most_games):
            self._play(contestants, games[first : first + self._most_games])
        self.simulated += int(games["simulated"].sum())
        return table.T

    def _play(self, contestants: Contestants, games: Array) -> None:
        self._taken[0] = 0
        threads = min(len(self._replays), -(-len(games) // _GAMES_A_THREAD))
        share = -(-len(games) // threads)
        replays = [each._replace(share=share) for each in self._replays[:threads]]
        run_threads(threads, lambda thread: contestants.roll_out(replays[thread], games))

    def _new_replay(self, first: int) -> Replay:
        simulation = self._simulation
        actions = aligned_zeros(simulation.action_shape, simulation.config.action_dtype)
        rows = actions.reshape(len(actions), -1)
        observations, state = aligned_zeros(self._openings.shape, np.float32), simulation.state
        if state.patches and not state.drift:
            state = state._replace(patches=state.patches.remembered())
        return Replay(state, first, self._taken, 0, actions, rows, observations)
