import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gym_robust_nav import evaluate
from gym_robust_nav.robustness import Condition
from gym_robust_nav.robustness.intervals import (
    bounded_interval,
    estimate_bounded,
    estimate_mean,
    power_sums,
)
from gym_robust_nav.robustness.report.comparison import MEAN
from trainers import load_policy


@given(st.integers(0, 300), st.integers(0, 300))
def test_a_rates_interval_is_that_of_the_beta_distribution(wins, losses):
    if (n := wins + losses) >= 20:
        low = stats.beta.ppf(0.025, wins, losses + 0.7) if wins else 0
        high = stats.beta.ppf(0.975, wins + 0.7, losses) if losses else 1
        found = estimate_bounded([1] * wins + [0] * losses + [math.nan], (0, 1))
        assert found == pytest.approx((wins / n, low, high, n), abs=0.05 / n)


def test_an_interval_is_that_of_the_bayesian_bootstrap_with_one_value_at_the_bound():
    generator = np.random.default_rng(0)
    values = np.append(generator.normal(0.8, 0.03, 99), 0.1)
    weights = generator.dirichlet([1] * 100 + [0.7], 50_000)
    low = np.quantile(weights @ np.append(values, 0), 0.025)
    high = np.quantile(weights @ np.append(values, 1), 0.975)
    assert estimate_bounded(values, (0, 1))[1:3] == pytest.approx((low, high), abs=0.002)


@pytest.mark.parametrize("n", [2, 5, 500])
def test_means_have_students_interval(n):
    values = np.random.default_rng(n).normal(3, 2, n)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate_mean([*values, math.nan]) == pytest.approx((values.mean(), *expected, n))


def test_too_few_values_give_no_interval():
    assert estimate_mean([2.0]) == pytest.approx((2, math.nan, math.nan, 1), nan_ok=True)
    for unknown in estimate_mean([math.nan]), estimate_bounded([math.nan], (0, 1)):
        assert unknown == pytest.approx((*[math.nan] * 3, 0), nan_ok=True)


@pytest.mark.parametrize("n", [40, 200, 2_000])
def test_any_rate_is_covered(n):
    wins = np.arange(n + 1)
    low, high = bounded_interval(np.outer(wins, power_sums(np.ones(1))), n, (0, 1))
    for rate in np.geomspace(0.01 / n, 0.5, 200):
        assert stats.binom.pmf(wins, n, rate) @ ((low <= rate) & (rate <= high)) >= 0.93


class Recorded:
    """Keeps the rewards that a policy earns in its step 500, of which a curve shows the mean."""

    def __init__(self, name):
        self.policy, self.name = load_policy(name), name

    def reset(self, seeds):
        self.policy.reset(seeds)
        self.steps = 0

    def act(self, observations, rewards):
        if self.steps == 500:
            self.rewards = rewards.copy()
        self.steps += 1
        return self.policy.act(observations, rewards)


def _totals(suite):
    scores = [score for each in suite.scores.values() for score in each.values()]
    return [*scores, suite.difference(*suite.scores, MEAN)]


def test_a_reports_intervals_cover_the_means_of_real_episodes_with_rare_failures():
    policies = [Recorded("gnp-paper"), Recorded("khepera-scripted")]
    suite = [Condition("own", group="both"), Condition("noisy", {"noise": 1.5}, group="both")]
    pool = evaluate(policies, "KheperaWallFollow-v0", suite, 1_500, start="fixed")
    generator, covered = np.random.default_rng(0), []
    for _ in range(200):
        some = generator.integers(1_500, size=200)
        trials = [
            replace(trial, outcomes={name: each[some] for name, each in trial.outcomes.items()})
            for trial in pool.trials
        ]
        sample = replace(pool, trials=trials)
        rows = zip(*(it.summary + it.differences + it.worst for it in (pool, sample)), strict=True)
        checks = [(row["low"], true["mean"], row["high"]) for true, row in rows if true["n"]]
        totals = (_totals(it.comparisons["custom"]) for it in (pool, sample))
        checks += [(found.low, true.mean, found.high) for true, found in zip(*totals, strict=True)]
        rewards, bounds = policies[0].rewards, pool.trials[1].bounds["score"]
        low, high = bounded_interval(power_sums(rewards[some]), 200, bounds)
        covered.append([a <= b <= c for a, b, c in [*checks, (low, rewards.mean(), high)]])
    assert np.mean(covered, axis=0).min() >= 0.93
    assert sample.summary[0]["high"] - sample.summary[0]["low"] < 0.08
