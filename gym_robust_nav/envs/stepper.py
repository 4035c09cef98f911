"""Steps all the lanes of a simulation at once."""

import time
from functools import partial
from typing import Any

import numpy as np

from gym_robust_nav.envs.simulation import Simulation
from gym_robust_nav.jit import Array, bind
from gym_robust_nav.sim.frozen import Frozen
from gym_robust_nav.sim.lanes import REFUSED, UNFINISHED, Duty, Restart, count_batches, step_lanes
from gym_robust_nav.sim.stepping import Results
from gym_robust_nav.sim.teamwork import STEPPING, TALLY, UNATTENDED, new_board
from gym_robust_nav.threads import available_cores, call_helpers

_NAP = 1e-4  # seconds


class Stepper:
    """With `restarting`, a lane that has ended begins another episode in place of its next step."""

    def __init__(self, simulation: Simulation, restarting: bool = False) -> None:
        self.simulation = simulation
        self.latest = np.zeros(simulation.observation_shape, np.float32)  # observations
        self._restarting = restarting
        threads = min(simulation.threads, available_cores())  # more would wait in each other's way
        self._duties = [Frozen(self._duty(thread)) for thread in range(threads)]
        self._board = new_board(threads)
        self._step: Any = None

    def step(self, actions: Any) -> tuple[Results, int]:
        """Step the lanes that are not resting. Unless restarting, also says how many rest now."""
        simulation, duties = self.simulation, self._duties
        results, board = simulation.new_results(), new_board(len(duties))
        arguments = simulation.frozen, simulation.converted(actions), results, board, self._board
        if self._step is None:
            self._step = bind(step_lanes, *arguments, duties[0])
        if len(duties) > 1:
            call_helpers(partial(self._step, *arguments), duties[1:])
        unattended, self._board = self._step(*arguments, duties[0]), board
        if unattended == REFUSED:
            simulation.check(actions)  # raises, and names the lane
        if unattended == UNFINISHED:
            while board[TALLY, STEPPING] < count_batches(simulation.size):
                time.sleep(_NAP)
            unattended = int(board[TALLY, UNATTENDED])
        if unattended and self._restarting:
            sat_out = simulation.each("resting") & ~(results.terminated | results.truncated)
            self.restart(results.observations, sat_out.nonzero()[0])
        return results, unattended

    def restart(self, observations: Array, lanes: Array) -> None:
        """Go on to the next episode of lanes that rest. After an error, some may still rest."""
        np.add.at(self.simulation.state.lanes["episode"], lanes, 1)
        self.simulation.start_episodes(observations, lanes)
        self.latest[lanes] = observations.take(lanes, 0)

    def _duty(self, thread: int) -> Duty:
        if not self._restarting or self.simulation.config.layout is None:
            return Duty(thread, self.latest, None)
        course = self.simulation.stage.course
        trip = course.trip and course.trip.for_another_thread()
        return Duty(thread, self.latest, Restart(course.start, course.spared, trip))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_step": None}
