"""Steps many lanes of one robot each, on any number of threads."""

from typing import NamedTuple

from gym_robust_nav.jit import Array, inline, int64, kernel
from gym_robust_nav.sim.frozen import Frozen, thaw
from gym_robust_nav.sim.passage import Trip
from gym_robust_nav.sim.resetting import Start, draw_world, start_lane
from gym_robust_nav.sim.scene import HOME
from gym_robust_nav.sim.simd.arrays import copy_rows
from gym_robust_nav.sim.simd.instructions import claim
from gym_robust_nav.sim.simd.loops import set_bits
from gym_robust_nav.sim.simd.squads import squad_at
from gym_robust_nav.sim.simd.vectors import WIDTH, bits, slots
from gym_robust_nav.sim.state import BATCH, State
from gym_robust_nav.sim.stepping import Results, first_invalid, report, step_robots
from gym_robust_nav.sim.teamwork import (
    CHECKED,
    FINISHED,
    NO_BATCH,
    NOTICE,
    TALLY,
    UNATTENDED,
    next_batch,
    soon_reaches,
)

UNFINISHED = -1  # an action was invalid, or another thread is still at work


class Restart(NamedTuple):
    """How lanes begin their next episodes, in place of resting through a step."""

    start: Start
    spared: Array
    trip: Trip | None


class Duty(NamedTuple):
    """What one thread needs for every step."""

    thread: int
    latest: Array  # gets a copy of the observations, from the thread that has them in its cache
    restart: Restart | None


@kernel
def step_lanes(
    frozen: Frozen, actions: Array, results: Results, board: Array, last_board: Array, own: Frozen
) -> int:
    """Do a thread's `Duty` in one step.

    Thread 0 returns how many lanes rest and will not restart by themselves, or `UNFINISHED`.
    """
    state, duty, tally = thaw(frozen), thaw(own), board[TALLY]
    claim(last_board[NOTICE], 1)
    if not tally[CHECKED] and first_invalid(state.rules, actions) >= 0:
        return UNFINISHED
    tally[CHECKED] = True
    batches, finished, unattended = -(-len(actions) // BATCH), 0, 0
    while True:
        first = BATCH * next_batch(board, duty.thread, batches)
        if first == BATCH * NO_BATCH:
            break
        last = min(first + BATCH, len(actions))
        step_robots(state, actions, results.observations, first, last, None)
        resting = report(state, results, first, last)
        unattended += _restart(state, duty.restart, results.observations, first, last, resting)
        copy_rows(results.observations, duty.latest, first, last)
        finished += 1
    claim(tally[UNATTENDED:], unattended)
    claim(tally[FINISHED:], finished)
    if duty.thread:
        soon_reaches(board[NOTICE], 1)  # of the next step
    elif soon_reaches(tally[FINISHED:], batches):
        return int(tally[UNATTENDED])
    return UNFINISHED


@inline
def _restart(
    state: State, restart: Restart | None, observations: Array, first: int, last: int, resting: int
) -> int:
    """Restart the lanes that sat out this step. Returns how many lanes are unattended."""
    if restart is None:
        return resting
    failed = 0
    for at in range(first, last if resting else first, WIDTH):
        for slot in set_bits(bits(~squad_at(state.robots, at).stepping & (slots() < last - at))):
            lane = at + slot
            state.lanes[lane].episode += 1
            if not (
                draw_world(state, lane, int64(HOME), restart.spared, restart.trip)
                and start_lane(state, lane, restart.start, observations)
            ):
                state.lanes[lane].episode -= 1  # the caller tries it again, and says what is wrong
                failed += 1
    return failed
