"""A report as tables for the terminal. Names are `Text`, which rich does not read as markup."""

import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from gym_robust_nav.robustness.cases import Trial
from gym_robust_nav.robustness.intervals import UNKNOWN, Estimate
from gym_robust_nav.robustness.report.comparison import MEAN, WORST, Comparison
from gym_robust_nav.robustness.report.measurements import Measurements

_MOST_IN_DETAIL = 2  # Up to so many policies each get a table of all the metrics.
_MOST_COLUMNS = 6  # Up to so many stand side by side. More get only a line each.
# It has a rule of hyphens under the headings, which any encoding can print.
_RULED_HEAD = box.Box("    \n    \n -- \n    \n -- \n" + "    \n" * 3, ascii=True)


def print_tables(
    report: Measurements, suites: Iterable[Comparison], console: Console | None = None
) -> None:
    console = console or Console()
    episodes = f"{len(report.seeds):,} episodes a condition"
    intervals = "95% intervals" + " over training seeds" * bool(report.methods)
    console.print(Text(f"{report.env_id}: {episodes}, seed {report.seed}, [{intervals}]"))
    for suite in suites:
        for part in _parts(suite):
            console.print(part)
    for note in report.notes:
        console.print(Text(f"\n{note}", "yellow"))


def tables_as_text(report: Measurements, suites: Iterable[Comparison]) -> str:
    text = io.StringIO()
    console = Console(file=text, width=100, color_system=None, force_jupyter=False)
    print_tables(report, suites, console)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def number(value: float, style: str) -> str:
    text = "-" if math.isnan(value) else format(value, style)
    return re.sub(r"^-(?=0[0.%]*$)", "+" * style.startswith("+"), text)  # No zero is negative.


def bracket(estimate: Estimate, style: str) -> str:
    """An interval, with no zero before the point, so that several fit in a line."""
    ends = (number(end, style) for end in (estimate.low, estimate.high))
    return "[{},{}]".format(*(re.sub(r"[%,]|(?<![\d,])0(?=\.\d\d)", "", end) for end in ends))


def count(value: float) -> str:
    for size, letter in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if value >= 0.9995 * size:
            return f"{value / size:.3g}{letter}"
    return number(value, ".0f")


def _parts(suite: Comparison) -> Iterator[RenderableType]:
    if (first := next(iter(suite.runs.values()))[0][0]).suite.sample_of:
        yield from _sample(suite, first)
        return
    methods, heading = list(suite.runs), suite.label.heading or suite.metric
    in_detail = len(methods) <= _MOST_IN_DETAIL and not suite.report.methods
    for policy in methods if in_detail else ():
        yield from _details(suite, policy)
    if not in_detail and len(methods) <= _MOST_COLUMNS and len(suite.lines) > 1:
        yield Text(f"\n{heading} on {suite.suite}", "bold")
        yield _side_by_side(suite)
    if len(methods) > 1 or not in_detail:
        yield Text(f"\n{heading} over all of {suite.suite}", "bold")
        yield from _totals(suite)


def _details(suite: Comparison, policy: str) -> Iterator[RenderableType]:
    report, [trials], scores = suite.report, suite.runs[policy], suite.scores[policy]
    worst_first = sorted(trials, key=lambda trial: report.estimate(trial).mean)
    shown = {
        line: next(t for t in worst_first if suite.line_of(t) == line)
        for line in suite.lines
        if line in scores
    }
    others = {
        label: [report.estimate(trial, metric).mean for trial in shown.values()]
        for metric, label in [*trials[0].metrics.items()][1:]
    }
    others = {
        label: means
        for label, means in others.items()
        if label.heading and not all(map(math.isnan, means))
    }
    table = _table("condition", [suite.label.heading, *(label.heading for label in others)])
    for i, (line, trial) in enumerate(shown.items()):
        cells = (number(means[i], label.style) for label, means in others.items())
        table.add_row(Text(trial.condition.name), _interval(suite, scores[line]), *cells)
    limits = {trial.steps for trial in trials}
    limit = f", up to {limits.pop():,} steps" if len(limits) == 1 else ""
    yield Text(f"\n{policy} on {suite.suite}{limit}", "bold")
    yield table
    if len(trials) > 1:
        yield Text("mean: ") + _interval(suite, scores[MEAN])
        yield Text(f"worst: {suite.worst_condition(policy)}, ") + _interval(suite, scores[WORST])


def _sample(suite: Comparison, first: Trial) -> Iterator[RenderableType]:
    """Conditions that are a sample get no lines of their own."""
    names = [name for name, label in first.metrics.items() if label.heading]
    metrics = [Comparison(suite.report, suite.suite, name) for name in names]
    sample = f"{len(first.suite.conditions):,} {first.suite.sample_of}"
    over = "training seeds" if suite.report.methods else "them"
    yield Text(f"\n{suite.suite}: means of {sample}, with intervals over {over}", "bold")
    policies = list(suite.runs)
    for at in range(0, len(policies), _MOST_IN_DETAIL):
        some = policies[at : at + _MOST_IN_DETAIL]
        table = _table("", some)
        for each in metrics:
            cells = (_interval(each, each.scores[name][MEAN]) for name in some)
            table.add_row(Text(each.label.heading), *cells)
        yield table
    if len(suite.runs) > 1:
        yield Text(f"\n{suite.label.heading} over all of {suite.suite}", "bold")
        yield from _totals(suite)


def _side_by_side(suite: Comparison) -> Table:
    table = _table(
        "fault, on its worst part" if suite.has_groups else "condition", list(suite.runs)
    )
    for line in suite.lines:
        scores = [each.get(line, UNKNOWN) for each in suite.scores.values()]
        table.add_row(Text(line.title), *(number(s.mean, suite.label.style) for s in scores))
    return table


def _totals(suite: Comparison) -> Iterator[RenderableType]:
    """The files compare every pair. Here each meets the first, unless there are many."""
    methods, (first, *others) = suite.report.methods, suite.runs
    lines = [*dict.fromkeys([MEAN, *suite.totals])]
    titles, says_where = [line.title for line in lines], WORST in lines and not methods
    extra = ["runs x steps"] if methods else ["under"] * says_where
    table = _table("method" if methods else "policy", [*titles, *extra])
    for name, scores in suite.scores.items():
        cells = [_interval(suite, scores[line]) for line in lines]
        if methods:
            runs = f"{len(methods[name])} x {count(suite.training_steps(name))}"
            cells.append(Text(runs.removesuffix(" x -")))
        elif says_where:
            cells.append(Text(suite.worst_condition(name)))
        table.add_row(Text(name), *cells)
    yield table
    if 0 < len(others) < _MOST_COLUMNS:
        lines = lines if methods else [MEAN]
        table = _table(f"less {first}", [line.title for line in lines])
        for name in others:
            gaps = (_interval(suite, suite.difference(name, first, line), "+") for line in lines)
            table.add_row(Text(name), *gaps)
        yield from (Text(), table)


def _table(first: str, headings: Sequence[str]) -> Table:
    table = Table(box=_RULED_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(Text(first), overflow="fold")
    for heading in headings:
        table.add_column(Text(heading), justify="right", overflow="fold")
    return table


def _interval(suite: Comparison, estimate: Estimate, sign: str = "") -> Text:
    style = sign + suite.label.style
    is_exact = estimate.n == 1 and estimate.low == estimate.high
    return Text.assemble(
        number(estimate.mean, style),
        (" (n = 1)" if is_exact else f" {bracket(estimate, style)}", "dim"),
    )
