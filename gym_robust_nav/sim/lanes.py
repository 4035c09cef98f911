"""Steps many lanes of one robot each, on any number of threads."""

from typing import NamedTuple

from gym_robust_nav.jit import Array, inline, int64, kernel
from gym_robust_nav.sim.frozen import Frozen, thaw
from gym_robust_nav.sim.links import Trip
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
    CHECKING,
    NO_BATCH,
    NOTICE,
    STEPPING,
    TALLY,
    UNATTENDED,
    next_batch,
    soon_reaches,
)

REFUSED, UNFINISHED = -1, -2  # an action is invalid; another thread is still at work
_CHECKED_AT_ONCE = 1_024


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

    Thread 0 returns how many lanes rest and will not restart by themselves, or why it cannot say.
    """
    state, duty, tally = thaw(frozen), thaw(own), board[TALLY]
    claim(last_board[NOTICE], 1)
    batches, finished, unattended = count_batches(len(actions)), 0, 0
    if not _may_begin(state, actions, board, duty.thread):
        return REFUSED
    while True:
        batch = next_batch(board, STEPPING, duty.thread, batches)
        if batch == NO_BATCH:
            break
        first, last = batch * BATCH, min((batch + 1) * BATCH, len(actions))
        step_robots(state, actions, results.observations, first, last, None)
        resting = report(state, results, first, last)
        unattended += _restart(state, duty.restart, results.observations, first, last, resting)
        copy_rows(results.observations, duty.latest, first, last)
        finished += 1
    claim(tally[UNATTENDED:], unattended)
    claim(tally[STEPPING:], finished)
    if duty.thread:
        soon_reaches(board[NOTICE], 1)  # of the next step
    elif soon_reaches(tally[STEPPING:], batches):
        return int(tally[UNATTENDED])
    return UNFINISHED


@inline
def count_batches(lanes: int) -> int:
    return -(-lanes // BATCH)


@inline
def _may_begin(state: State, actions: Array, board: Array, thread: int) -> bool:
    """No lane is stepped until every action is known to be valid."""
    batches, valid, checked = -(-len(actions) // _CHECKED_AT_ONCE), 0, board[TALLY, CHECKING:]
    while True:
        batch = next_batch(board, CHECKING, thread, batches)
        if batch == NO_BATCH:
            break
        some = actions[batch * _CHECKED_AT_ONCE :][:_CHECKED_AT_ONCE]
        valid += first_invalid(state.rules, some) < 0
    claim(checked, valid)
    if soon_reaches(checked, batches):
        return True
    if thread:
        return False
    claim(checked, -batches)  # from here on, no other thread begins
    return first_invalid(state.rules, actions) < 0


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
