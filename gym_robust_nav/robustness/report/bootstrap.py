"""Intervals over training seeds, by a bootstrap whose strata are the methods.

A run is drawn with all its conditions, since a bad seed is bad in most of them. The episodes are
drawn too, and alike for all, since every run met the same ones.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.intervals import (
    CONFIDENCE,
    ENOUGH_SEEDS,
    UNKNOWN,
    Bounds,
    Estimate,
    half_width,
)

_DRAWS = 2_000
_MOST_BLOCKS = 2_000  # More episodes are drawn in blocks, which bounds the memory.
_NORMAL = 1.959964  # So many standard deviations hold `CONFIDENCE` of a normal distribution.
_UNSEEN = 3  # An outcome with a chance of so many in n may well not show in n tries.


class Resampled(NamedTuple):
    """One statistic of one method, or the difference between two methods'."""

    draws: Array  # The first is from the sample itself.
    runs: int
    episodes: int
    bounds: Bounds

    def less(self, other: "Resampled") -> "Resampled":
        runs = min((n for n in (self.runs, other.runs) if n > 1), default=1)
        bounds = self.bounds[0] - other.bounds[1], self.bounds[1] - other.bounds[0]
        return Resampled(self.draws - other.draws, runs, self.episodes, bounds)

    def estimate(self) -> Estimate:
        """Plain percentiles hold about 85% of the time with five seeds, so this is wider.

        It reaches as far to either side as the farther one, grows as Student's interval does, and
        allows for the bootstrap's bias and for outcomes too rare to have shown.
        """
        value, (least, most), n = float(self.draws[0]), self.bounds, self.runs
        if math.isnan(value):
            return UNKNOWN
        ends = np.quantile(
            self.draws[~np.isnan(self.draws)], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
        )
        growth = half_width(n / math.sqrt(n - 1), n) / _NORMAL if n > 1 else 1
        half = abs(ends - value).max() * growth + abs(np.nanmean(self.draws) - value)
        # With few seeds, allowing for an unseen one would leave no interval worth giving.
        unseen = _UNSEEN / min(self.episodes, n if n >= ENOUGH_SEEDS else math.inf)
        low = max(least, value - math.hypot(half, unseen * (value - least)))
        high = min(most, value + math.hypot(half, unseen * (most - value)))
        return Estimate(value, low, high, n)


def resample(outcomes: Array, stratum: int) -> Array:
    """Means [draw, run, condition], from one method's outcomes [run, condition, episode]."""
    runs, conditions, episodes = outcomes.shape
    values, blocks = outcomes.reshape(-1, episodes).T, min(episodes, _MOST_BLOCKS)
    starts, counts = np.arange(blocks) * episodes // blocks, _block_counts(blocks, _DRAWS)
    totals, known = (
        counts @ np.add.reduceat(each, starts, dtype=float)
        for each in (np.nan_to_num(values), ~np.isnan(values))
    )
    means = _divide(totals, known).reshape(-1, runs, conditions)
    drawn = np.random.default_rng([1, stratum]).integers(runs, size=(_DRAWS + 1, runs))
    drawn[0] = range(runs)
    return np.take_along_axis(means, drawn[:, :, None], axis=1)


def mean(scores: Array) -> Array:
    """Of each draw's scores [draw, run, condition], like the next two."""
    return _divide(np.nansum(scores, axis=(1, 2)), (~np.isnan(scores)).sum(axis=(1, 2)))


def iqm(scores: Array) -> Array:
    """The interquartile mean, which leaves out the lowest and the highest quarter."""
    ordered = np.sort(scores.reshape(len(scores), -1), axis=1)  # NaN comes last.
    known, rank = (~np.isnan(ordered)).sum(axis=1, keepdims=True), np.arange(ordered.shape[1])
    kept = (known // 4 <= rank) & (rank < known - known // 4)
    return _divide(np.where(kept, ordered, 0).sum(axis=1), kept.sum(axis=1))


def worst(scores: Array) -> Array:
    """The mean over the runs of each one's worst condition, since each may have another."""
    return mean(np.fmin.reduce(scores, axis=2, keepdims=True))


def widest(bounds: Sequence[Bounds]) -> Bounds:
    return min(low for low, _ in bounds), max(high for _, high in bounds)


@functools.lru_cache(1)
def _block_counts(blocks: int, draws: int) -> Array:
    counts = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), draws)
    return np.vstack([np.ones(blocks), counts])


def _divide(totals: Array, counts: Array) -> Array:
    return np.asarray(totals / np.where(counts > 0, counts, np.nan))
