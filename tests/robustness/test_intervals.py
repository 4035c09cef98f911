import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gym_robust_nav.robustness.intervals import (
    estimate_mean,
    estimate_rate,
    estimate_rate_difference,
)


@given(st.integers(0, 300), st.integers(0, 300))
def test_rates_have_wilsons_interval(wins, losses):
    if n := wins + losses:
        expected = stats.binomtest(wins, n).proportion_ci(method="wilson")
        found = estimate_rate([1] * wins + [0] * losses + [math.nan])
        assert found == pytest.approx((wins / n, *expected, n))


@pytest.mark.parametrize("n", [2, 5, 500])
def test_means_have_students_interval(n):
    values = np.random.default_rng(n).normal(3, 2, n)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate_mean([*values, math.nan]) == pytest.approx((values.mean(), *expected, n))


def test_too_few_values_give_no_interval():
    assert estimate_mean([2.0]) == pytest.approx((2, math.nan, math.nan, 1), nan_ok=True)
    for estimator in estimate_mean, estimate_rate, estimate_rate_difference:
        assert estimator([math.nan]) == pytest.approx((*[math.nan] * 3, 0), nan_ok=True)


@pytest.mark.parametrize(("win", "lose"), [(0.01, 0.0), (0.05, 0.02), (0.3, 0.3), (0.8, 0.05)])
def test_paired_rates_cover_the_truth_95_times_in_100(win, lose):
    n, covered = 40, 0.0
    for wins in range(n + 1):
        for losses in range(n + 1 - wins):
            counts = wins, losses, n - wins - losses
            found = estimate_rate_difference(np.repeat([1, -1, 0], counts))
            if found.low <= win - lose <= found.high:
                covered += stats.multinomial.pmf(counts, n, [win, lose, 1 - win - lose])
            assert found.high - found.low < 0.65
    assert covered > 0.94
