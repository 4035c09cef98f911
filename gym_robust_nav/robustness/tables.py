"""A report as tables for the terminal."""

import io
import math
from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from gym_robust_nav.robustness.intervals import Estimate
from gym_robust_nav.robustness.measurements import Measurements, Row

# A rule of hyphens under the headings, which any encoding can print.
_RULED_HEAD = box.Box("    \n    \n -- \n" + "    \n" * 5, ascii=True)


def print_tables(report: Measurements, console: Console | None = None) -> None:
    console = console or Console()
    for part in _parts(report):
        console.print(part)


def tables_as_text(report: Measurements) -> str:
    text = io.StringIO()
    print_tables(report, Console(file=text, width=100, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _parts(report: Measurements) -> Iterator[RenderableType]:
    """Names are always `Text`, which rich does not read as markup."""
    count = f"{len(report.seeds):,} episodes a condition"
    yield Text(f"{report.env_id}: {count}, seed {report.seed}, [95% intervals]")
    for worst in report.worst:
        trials = report.suites[worst["suite"]][worst["policy"]]
        shown = trials[0].metrics
        columns = {
            metric: [report.estimate(trial, metric) for trial in trials]
            for metric in shown
            if shown[metric].heading
        }
        columns = {metric: cells for metric, cells in columns.items() if any(c.n for c in cells)}
        style = shown[trials[0].main].style
        table = _table([shown[metric].heading for metric in columns])
        for trial, first, *rest in zip(trials, *columns.values(), strict=True):
            styles = [shown[metric].style for metric in columns][1:]
            others = [_number(cell.mean, each) for cell, each in zip(rest, styles, strict=True)]
            table.add_row(Text(trial.condition.name), _interval(first, style), *others)
        limits = {trial.steps for trial in trials}
        limit = f", up to {limits.pop():,} steps" if len(limits) == 1 else ""
        yield Text(f"\n{worst['policy']} on {worst['suite']}{limit}", "bold")
        yield table
        if len(trials) > 1:
            yield Text(f"worst: {worst['condition']}, ") + _interval(_estimate(worst), style)

    # The files compare every pair. Here each policy meets the first.
    tables: dict[tuple[str, str], Table] = {}
    for row in report.differences:
        main, (heading, style) = next(
            iter(report.suites[row["suite"]][row["policy"]][0].metrics.items())
        )
        if row["metric"] == main and row["versus"] == report.policies[0]:
            table = tables.setdefault((row["suite"], row["policy"]), _table([heading]))
            table.add_row(Text(row["condition"]), _interval(_estimate(row), "+" + style))
    for (suite, policy), table in tables.items():
        yield Text(f"\n{policy} minus {report.policies[0]} on {suite}, paired", "bold")
        yield table
    for note in report.notes:
        yield Text(f"\n{note}", "yellow")


def _table(headings: list[str]) -> Table:
    table = Table(box=_RULED_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("condition", overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def _estimate(row: Row) -> Estimate:
    return Estimate(*(row[field] for field in Estimate._fields))


def _interval(estimate: Estimate, style: str) -> Text:
    mean, low, high = (_number(value, style) for value in estimate[:3])
    interval = " (n = 1)" if estimate.n == 1 and low == high else f" [{low}, {high}]"
    return Text.assemble(mean, (interval.replace("%", ""), "dim"))


def _number(value: float, style: str) -> str:
    return "-" if math.isnan(value) else format(value, style)
