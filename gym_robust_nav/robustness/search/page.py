"""Writes the page of a stress search, with films of its worst findings."""

from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from gym_robust_nav.robustness.replay import film, save_gif
from gym_robust_nav.robustness.report.reading import read_episode
from gym_robust_nav.robustness.search.severities import Scale
from gym_robust_nav.robustness.search.tester import Finding
from gym_robust_nav.robustness.search.wording import first_value

if TYPE_CHECKING:
    from gym_robust_nav.robustness.search.findings import Findings

Cells = Mapping[tuple[str, str], tuple[str, bool]]  # By row and column: a text, and if it is bad.

HEADINGS = {"fault": "Single faults", "pair": "Pairs of faults", "world": "Worlds"}
_FRAMES = 40
_KEY = (
    "A shaded cell has the least value that breaks the policy. "
    "Any other has the greatest that was tried, which did not."
)
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Stress search</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 68em; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; margin: 1em 0 }
td, th { border: 1px solid #ddd; padding: .2em .6em; text-align: left }
tr > :first-child { white-space: nowrap }
.bad { background: #f9d5bd }
figure { display: inline-block; width: 20em; margin: 0 1em 1em 0; vertical-align: top }
img { display: block; max-width: 100%; max-height: 26em }
</style>
<h1>Stress search</h1>"""


def write_page(findings: "Findings", path: Path) -> None:
    parts = [_HEAD, _tag("p", findings.introduction)]
    for search in findings.tried:
        parts += [_tag("h2", HEADINGS[search]), _tag("p", findings.outcome(search))]
        parts += [_figure(findings, each, path.parent) for each in findings.worst(search)]
        if search == "fault":
            on_sensors = [each for each in findings.scales if "sensor" in each.fields]
            others = [each for each in findings.scales if "sensor" not in each.fields]
            parts += [*_table(_KEY, _severities(on_sensors)), *_table("", _severities(others))]
        if search == "pair" and any(first != second for first, second in findings.pairs):
            key = "Dead sensors in pairs, and alone on the diagonal, in the search's few episodes."
            parts += _table(key, _pairs(findings))
        rows = {
            (each.text, column): (text, False)
            for each in findings.of(search)
            for column, text in [
                ("result", findings.interval(each.estimate)),
                ("replay", findings.command(each)),
            ]
        }
        parts += [
            "<details><summary>All findings</summary>",
            *_table("", rows),
            "</details>",
        ] * bool(rows)
    path.write_text("\n".join(parts), "utf-8")


def _figure(findings: "Findings", finding: Finding, folder: Path) -> str:
    tester, picture = findings.tester, ""
    if tester.task.is_simulated and tester.is_bare:
        episode = read_episode(folder, findings.row(finding))
        name = f"failure-{episode.row}.gif"
        save_gif(film(episode, tester.policy, _FRAMES), folder / name)
        picture = f'<img src="{name}" alt="A film of the failure">'
    caption = _tag("figcaption", f"{finding.text}: {findings.interval(finding.estimate)}")
    return f"<figure>{picture}{caption}</figure>"


def _severities(scales: list[Scale]) -> Cells:
    cells = {}
    for scale in scales:
        level = max(scale.harmless, default=None) if scale.found is None else scale.found
        if level is not None:
            value, breaks = first_value(scale.fault(level)), scale.found is not None
            text = ("harmless", "breaks")[breaks] if value is None else f"{value:g}"
            cells[scale.name, scale.part] = text, breaks
    return cells


def _pairs(findings: "Findings") -> Cells:
    return {
        (first, second): (findings.number(score), score < findings.threshold)
        for pair, score in findings.pairs.items()
        for first, second in (pair, pair[::-1])
    }


def _table(caption: str, cells: Cells) -> Iterator[str]:
    if cells:
        rows, columns = (dict.fromkeys(names) for names in zip(*cells, strict=True))
        yield _tag("p", caption) + "<table><tr><th>" + "".join(_tag("th", c) for c in columns)
        for row in rows:
            found = (cells.get((row, column), ("", False)) for column in columns)
            yield "<tr>" + _tag("th", row) + "".join(_tag("td", *cell) for cell in found)
        yield "</table>"


def _tag(name: str, text: str, is_bad: bool = False) -> str:
    return f"<{name}{' class=bad' * is_bad}>{escape(text)}</{name}>"
