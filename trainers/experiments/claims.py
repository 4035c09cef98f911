"""Judges a paper's claim from the data, by one rule for all claims."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from rich.text import Text

from gym_robust_nav.robustness.intervals import CONFIDENCE, estimate_mean

HOLDS, FAILS, OPEN = "holds", "does not hold", "not settled"
_COLOURS = {HOLDS: "green", FAILS: "red", OPEN: "yellow"}


class Verdict(NamedTuple):
    claim: str
    verdict: str
    measure: str
    needs: str
    mean: float
    low: float
    high: float
    seeds: int


def judge(claim: str, measure: str, samples: ArrayLike, above: bool, bar: float) -> Verdict:
    """A claim holds if the 95% interval over seeds clears the bar, and fails if it falls short.

    `samples` is [seed], or [seed, case] for a claim about every case. The weakest case decides,
    and to refute the claim its interval must allow for having been picked (Bonferroni).
    """
    cases = np.asarray(samples, float).reshape(len(np.asarray(samples)), -1).T
    margins = (cases - bar) * (1 if above else -1)
    strict = 1 - (1 - CONFIDENCE) / len(cases)
    lows = [estimate_mean(case).low for case in margins]
    highs = [estimate_mean(case, strict).high for case in margins]
    if all(low > 0 for low in lows):
        verdict, weakest = HOLDS, np.argmin(lows)
    elif any(high < 0 for high in highs):
        verdict, weakest = FAILS, np.nanargmin(highs)
    else:
        verdict, weakest = OPEN, np.argmin([estimate_mean(case).mean for case in margins])
    needs = f"{'above' if above else 'below'} {bar:g}"
    return Verdict(claim, verdict, measure, needs, *estimate_mean(cases[weakest]))


def describe(verdicts: Sequence[Verdict]) -> Text:
    lines = [Text("The paper's claims, judged by 95% intervals over seeds", "bold")]
    for it in verdicts:
        interval = "" if math.isnan(it.low) else f" [{it.low:.3f}, {it.high:.3f}]"
        found = f"{it.mean:.3f}{interval}" if it.seeds else "unknown"
        lines += [
            Text.assemble((f"{it.verdict.capitalize()}: ", _COLOURS[it.verdict]), it.claim),
            Text(f"  {it.measure}: {found}; needs {it.needs}", "dim"),
        ]
    return Text("\n").join(lines)
