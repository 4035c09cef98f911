"""Finds pairs of faults that break a policy, although each is harmless alone."""

import functools
import itertools
from typing import Any

import numpy as np

from gym_robust_nav.robustness.fault_suites import dead_sensors
from gym_robust_nav.robustness.search.severities import Scale
from gym_robust_nav.robustness.search.tester import Tester

Matrix = dict[tuple[str, str], float]  # It has the mean score under each pair of dead sensors.

_SCREENED = 6
_MOST_OTHERS = 200


def search_pairs(tester: Tester, scales: list[Scale]) -> tuple[str, Matrix]:
    """Every two dead sensors, and then random pairs of faults that broke nothing alone."""
    conditions = dead_sensors(tester.task)[1:] if tester.task.sensors() else []
    dead: dict[str, Any] = {each.name: each.env["faults"][0] for each in conditions}
    borne = [(each, max(each.harmless)) for each in scales if each.harmless and not each.breaking]
    others = {scale.text(level): scale.fault(level) for scale, level in borne if level}
    faults, matrix, tried = dead | others, {}, 0

    @functools.cache
    def is_harmless(name: str) -> bool:
        alone = matrix[name, name] = tester.check(tester.broken_by(faults[name])).mean
        return alone >= tester.threshold

    mixed = list(itertools.combinations(others, 2))
    drawn = np.random.default_rng(tester.new_seeds(1)).permutation(len(mixed))[:_MOST_OTHERS]
    for pair in [*itertools.combinations(dead, 2), *(mixed[i] for i in drawn)]:
        if not tester.has_budget:
            break
        if not all([is_harmless(name) for name in pair if name in dead]):  # noqa: C419
            continue
        env, tried = tester.broken_by(*map(faults.__getitem__, pair)), tried + 1
        matrix[pair] = float(tester.scores(tester.run(env, tester.new_seeds(_SCREENED))).mean())
        if matrix[pair] < tester.threshold and all(map(is_harmless, pair)):
            found = tester.confirm("pair", ", with ".join(pair), (pair[0] not in dead,), env)
            tester.findings += [found] if found else []
    return (
        f"{tried:,} pair{'s' * (tried != 1)} of faults that are harmless alone.",
        {pair: score for pair, score in matrix.items() if pair[0] in dead},
    )
