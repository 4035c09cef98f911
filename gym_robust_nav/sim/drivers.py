"""The kernels that Python calls to step and reset one env, or many on any number of threads."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array, brief_kernel, inline, int64, kernel, uint64, vectorised
from gym_robust_nav._native.instructions import fetch_add
from gym_robust_nav._native.loops import true_indices
from gym_robust_nav._native.memory import copy_array
from gym_robust_nav._native.packed import Packed, unpack
from gym_robust_nav._native.records import BATCH, record_at
from gym_robust_nav.geometry.robots import new_flags
from gym_robust_nav.sim.reset import SUCCEEDED, WHOLE_ENV
from gym_robust_nav.sim.state import Physics, Results
from gym_robust_nav.sim.work_stealing import (
    CHECKING,
    DONE,
    NEXT_STEP,
    NO_BATCH,
    STEPPING,
    TOTALS,
    next_batch,
    soon_reaches,
)

REFUSED, UNFINISHED = -1, -2  # An action is invalid, or another thread is still at work.
_CHECKED_AT_ONCE = 1_024


class Job(NamedTuple):
    """What a driver needs in every step."""

    physics: Physics
    valid: tuple[float, float]  # Every number of an action lies between these.
    autoreset: bool  # An env that is done begins another episode in place of its next step.
    actions: Array  # These two serve the drivers that take no arguments.
    latest: Results


@brief_kernel
def step_single(packed: Packed) -> tuple[float, int]:
    """Step the only robot, for as long as it is asked to. Returns its reward and its flags."""
    job = unpack(packed, 0)
    physics, robots = job.physics, job.physics.state.robots[0]
    if not _are_valid(job, job.actions):
        return 0.0, REFUSED
    record_at(robots, 0).done = False
    physics.move(job.actions, 0, 1)
    physics.sense(job.latest.observations, 0, 1)
    return record_at(robots, 0).reward, int64(record_at(robots, 0).flags)


@brief_kernel
def step_crowd(packed: Packed) -> int:
    """Step the robots of the only env. Returns how many are done, or `REFUSED`."""
    job = unpack(packed, 0)
    physics, size, done = job.physics, len(job.actions), 0
    if not _are_valid(job, job.actions):
        return REFUSED
    physics.move(job.actions, 0, size)
    physics.sense(job.latest.observations, 0, size)
    for first in range(0, size, BATCH):
        done += _report(physics, job.latest, first, min(first + BATCH, size))
    return done


@kernel
def step_envs(
    packed: Packed,
    actions: Array,
    results: Results,
    counters: Array,
    last_counters: Array,
    thread: int,
) -> int:
    """Do one thread's part of a step of many envs with one robot each.

    Thread 0 returns how many are done and will not restart by themselves, or why it cannot say.
    """
    job, totals = unpack(packed, 0), counters[TOTALS]
    fetch_add(last_counters[NEXT_STEP], 1)
    physics, batches, finished, done = job.physics, -(-len(actions) // BATCH), 0, 0
    if not _may_begin(job, actions, counters, thread):
        return REFUSED
    while True:
        batch = next_batch(counters, STEPPING, thread, batches)
        if batch == NO_BATCH:
            break
        first, last = batch * BATCH, min((batch + 1) * BATCH, len(actions))
        physics.move(actions, first, last)
        failed = _autoreset(physics, thread, first, last) if job.autoreset else 0
        physics.sense(results.observations, first, last)
        ended = _report(physics, results, first, last)
        copy_array(results.observations[first:last], job.latest.observations[first:])
        finished, done = finished + 1, done + (failed if job.autoreset else ended)
    fetch_add(totals[DONE:], done)
    fetch_add(totals[STEPPING:], finished)
    if thread:
        soon_reaches(counters[NEXT_STEP], 1)
    elif soon_reaches(totals[STEPPING:], batches):
        return int(totals[DONE])
    return UNFINISHED


@kernel
def reset_envs(
    packed: Packed, thread: int, envs: Array, robot: int, rank: int, observations: Array
) -> tuple[int, int]:
    """Reset and observe some envs, given in rising order. Returns one that failed, and why."""
    physics = unpack(packed, 0)
    robots, size, at = physics.state.robots, physics.state.robots_per_env, 0
    while at < len(envs):
        first = envs[at] * size // BATCH * BATCH
        last = min(max(first + BATCH, size), len(observations))
        for batch in range(first // BATCH, -(-last // BATCH)):
            for i in range(BATCH):
                record_at(robots[batch], i).active = False
        while at < len(envs) and envs[at] * size < last:
            outcome = physics.reset(thread, envs[at], robot, rank)
            if outcome != SUCCEEDED:
                return envs[at], outcome
            at += 1
        physics.sense(observations, first, last)
    return -1, SUCCEEDED


@inline
def _are_valid(job: Job, actions: Array) -> bool:
    valid, (least, most), numbers = True, job.valid, actions.flat
    for i in range(actions.size):
        valid &= (least <= numbers[i]) & (numbers[i] <= most)
    return valid


@inline
def _may_begin(job: Job, actions: Array, counters: Array, thread: int) -> bool:
    """No env is stepped until every action is known to be valid."""
    batches, valid, checked = -(-len(actions) // _CHECKED_AT_ONCE), 0, counters[TOTALS, CHECKING:]
    while True:
        batch = next_batch(counters, CHECKING, thread, batches)
        if batch == NO_BATCH:
            break
        valid += _are_valid(job, actions[batch * _CHECKED_AT_ONCE :][:_CHECKED_AT_ONCE])
    fetch_add(checked, valid)
    if soon_reaches(checked, batches):
        return True
    if thread:
        return False
    fetch_add(checked, -batches)  # From here on, no other thread begins.
    return _are_valid(job, actions)


@inline
def _autoreset(physics: Physics, thread: int, first: int, last: int) -> int:
    """Reset the envs that sat out this step. Returns how many failed, which the caller explains."""
    idle, failed = new_flags(), 0
    _find_idle(physics, first, last, idle)
    for i in true_indices(idle):
        env = physics.state.envs[first + i]
        env.episode += 1
        if physics.reset(thread, first + i, WHOLE_ENV, 0) != SUCCEEDED:
            env.episode, failed = env.episode - 1, failed + 1
    return failed


@vectorised
def _report(physics: Physics, results: Results, first: int, last: int) -> int:
    """Robots that took no step get zeros. Returns how many of the batch are done."""
    robots, count, idle, done = physics.state.robots[first // BATCH], last - first, new_flags(), 0
    copy_array(robots.reward[:count], results.rewards[first:])
    for row in range(len(results.flags)):
        flags, bit = results.flags[row, first:last], np.uint16(1 << row)
        for i in range(count):
            flags[i] = record_at(robots, i).flags & bit
    _find_idle(physics, first, last, idle)
    for i in true_indices(idle):
        for value in range(results.observations.shape[1]):
            results.observations[uint64(first + i), value] = 0
    for i in range(BATCH):
        done += record_at(robots, i).done & (i < count)
    return done


@vectorised
def _find_idle(physics: Physics, first: int, last: int, idle: Array) -> None:
    robots = physics.state.robots[first // BATCH]
    for i in range(BATCH):
        idle[i] = ~record_at(robots, i).active & (i < last - first)
