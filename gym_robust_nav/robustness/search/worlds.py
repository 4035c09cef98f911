"""Finds solvable worlds in which a policy fails, and shrinks and confirms them."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gym_robust_nav.robustness.search.changes import Failure, Move, keywords_for
from gym_robust_nav.robustness.search.moves import STILL, own_worlds, try_moves, with_obstacles
from gym_robust_nav.robustness.search.tester import Finding, Tester
from gym_robust_nav.robustness.search.traps import Traps

MOST_WORLDS = 32
_SAMPLED = 16  # So many of the env's own episodes are tried at a time.
_SHRUNK_A_BATCH = 3
_REPEATS = 3  # While a world is shrunk, each try has so many episodes.


def search_worlds(tester: Tester) -> str:
    """It returns what was tried."""
    tried = failed = 0
    found: dict[Any, Finding] = {}
    for count, failures in failing_worlds(tester):
        tried, failed = tried + count, failed + len(failures)
        for failure in sorted(failures, key=lambda each: each.size)[:_SHRUNK_A_BATCH]:
            if tester.has_budget and len(found) < MOST_WORLDS:
                _keep(tester, failure, found)
        if len(found) == MOST_WORLDS:
            break
    ranked = sorted(found.values(), key=lambda each: (each.size, each.estimate.mean))
    for number, finding in enumerate(ranked, 1):
        text, trial = f"world {number}: {finding.text}", finding.trial
        trial = replace(trial, condition=replace(trial.condition, name=text))
        tester.findings.append(finding._replace(text=text, trial=trial))
    return f"{tried:,} worlds, of which {failed:,} were solvable and failed in their one episode."


def failing_worlds(tester: Tester) -> Iterator[tuple[int, list[Failure]]]:
    """For each batch, how many worlds it had, and the solvable ones that failed.

    Batches of the env's own worlds take turns with batches of changed ones.
    """
    traps = Traps(tester) if tester.is_bare and tester.task.generate is not None else None
    moves = not traps or with_obstacles(tester.task) is not None
    while tester.has_budget:
        trial = tester.run(STILL, seeds := tester.new_seeds(_SAMPLED))
        count, changed = 1 if trial.repeats else _SAMPLED, 0
        lost = tester.scores(trial)[:count] < tester.threshold
        yield count, [Failure(world, []) for world in own_worlds(trial.task, seeds[:count][lost])]
        if moves and not lost.all():
            # The slowest arrival is the likeliest to have been a near thing.
            slowest = np.where(lost, 0, trial.outcomes["steps"][:count]).argmax()
            changed, failures = try_moves(tester, seeds[[slowest]])
            yield changed, failures
        if traps:
            yield traps.try_batch()
        elif trial.repeats and not changed:
            return


def _keep(tester: Tester, failure: Failure, found: dict[Any, Finding]) -> None:
    """Shrink a failure, and confirm it unless the same obstacles have been blamed before."""
    if _blame(failure) in found or not _fails(tester, failure):
        return
    failure = failure.shrunk(partial(_fails, tester))
    if _blame(failure) not in found:
        env, text = keywords_for(tester.task, failure.world), failure.describe(tester.task)
        with contextlib.suppress(ValueError):  # Rounding can close a gap that was only just open.
            if finding := tester.confirm("world", text, failure.size, env):
                found[_blame(failure)] = finding


def _blame(failure: Failure) -> tuple[Any, ...]:
    moved = (each.obstacle for each in failure.changes if isinstance(each, Move))
    return failure.original.start, failure.original.target, *moved


def _fails(tester: Tester, failure: Failure) -> bool:
    # The start and the target are given, so the time to find the floor would be wasted.
    env = keywords_for(tester.task, failure.world) | {"floor": "all"}
    with contextlib.suppress(ValueError):  # The env refuses a world that has no way through.
        if tester.has_budget:
            trial = tester.run(env, tester.new_seeds(_REPEATS))
            return bool((tester.scores(trial) < tester.threshold).all())
    return False
