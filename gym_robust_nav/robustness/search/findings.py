"""What `stress` returns: findings that can be printed, and saved for people and for commands."""

import json
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gym_robust_nav.robustness.intervals import Estimate
from gym_robust_nav.robustness.report.measurements import Measurements
from gym_robust_nav.robustness.search.page import HEADINGS, write_page
from gym_robust_nav.robustness.search.pairs import Matrix
from gym_robust_nav.robustness.search.severities import Scale
from gym_robust_nav.robustness.search.tester import Finding, Tester
from gym_robust_nav.terminal import printable

SUITE, WORLDS, PAGE = "suite.toml", "worlds", "index.html"
_SHOWN = 3  # The summary has so many findings of each search.


class Findings(Sequence[Finding]):
    """By search, with the smallest first. `print` it for a summary."""

    def __init__(
        self, tester: Tester, env_id: str, tried: dict[str, str], scales: list[Scale], pairs: Matrix
    ) -> None:
        self.tester, self.env_id, self.tried = tester, env_id, tried
        self.scales, self.pairs = scales, pairs
        self.healthy, self.threshold = tester.estimate(tester.healthy), tester.threshold
        self._found = sorted(
            tester.findings, key=lambda f: ([*HEADINGS].index(f.search), f.size, f.estimate.mean)
        )
        self._folder: Path | None = None
        self._options: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self._found)

    def __getitem__(self, index: Any) -> Any:
        return self._found[index]

    def of(self, search: str) -> list[Finding]:
        return [each for each in self._found if each.search == search]

    def worst(self, search: str) -> list[Finding]:
        """The smallest few, but only one single fault of each kind, and one unchanged world."""
        first: dict[str, Finding] = {}
        for each in self.of(search):
            like = each.faults[0]["kind"] if search == "fault" else each.text.split(": ")[-1]
            first.setdefault(like, each)
        return [*first.values()][:_SHOWN]

    def row(self, finding: Finding) -> int:
        """The number, in episodes.csv, of its lowest-scoring episode."""
        index = [each.text for each in self].index(finding.text)
        scores = self.tester.scores(finding.trial)
        return (index + 1) * len(scores) + int(scores.argmin())

    def command(self, finding: Finding) -> str:
        """It replays the finding, once that has been saved. Only a task can be filmed."""
        if self._folder is None:
            return ""
        words = ["replay", str(self._folder), "--row", str(self.row(finding))]
        if not self.tester.task.is_simulated:
            words = ["evaluate", self.tester.healthy.policy, "--suite", str(self._folder / SUITE)]
        return shlex.join(["robust-nav", *words, *self._options])

    def number(self, value: float) -> str:
        healthy = self.tester.healthy
        return format(value, healthy.metrics[healthy.main].style)

    def interval(self, estimate: Estimate) -> str:
        """A finding rests on its interval's upper end alone."""
        mean, high = self.number(estimate.mean), self.number(estimate.high)
        return f"{mean} (every time)" if estimate.n == 1 else f"{mean} (at most {high})"

    @property
    def introduction(self) -> str:
        healthy, start = self.tester.healthy, self.tester.start
        return (
            f"{healthy.policy} in {self.env_id}: its {healthy.metrics[healthy.main].heading} is "
            f"{self.number(self.healthy.mean)} when healthy, and broken means below "
            f"{self.number(self.threshold)}. {f'Faults strike at step {start:,}. ' * bool(start)}"
            f"Each figure is from {len(healthy.faults):,} fresh episodes, with the upper end of "
            "its 95% interval."
        )

    def outcome(self, search: str) -> str:
        count = len(self.of(search))
        return f"{f'{count:,}' if count else 'Nothing'} found. Tried: {self.tried[search]}"

    def save(
        self,
        folder: str | os.PathLike[str],
        sources: Mapping[str, Any] | None = None,
        options: Sequence[str] = (),
    ) -> None:
        """Write a new folder. `sources` are as for a report, and `options` end each command."""
        from gym_robust_nav.robustness.report.saving import save_episodes

        tester, folder = self.tester, Path(folder)
        trials = [tester.healthy, *(each.trial for each in self)]
        episodes = Measurements(self.env_id, tester.seed, tester.test_seeds, trials, (), {}, {})
        save_episodes(episodes, folder, sources or {})
        self._folder, self._options = folder, options
        conditions = [t.condition for t in trials if "map" not in t.condition.env]
        (folder / SUITE).write_text("".join(_suite_lines(conditions)), "utf-8")
        for finding in self:
            if finding.world:
                (folder / WORLDS).mkdir(exist_ok=True)
                finding.world.save(
                    folder / WORLDS / f"{finding.text.split(':')[0].replace(' ', '-')}.json"
                )
        write_page(self, folder / PAGE)

    def __repr__(self) -> str:
        lines = [self.introduction]
        for search in self.tried:
            lines += ["", f"{HEADINGS[search]}: {self.outcome(search)}"]
            for finding in self.worst(search):
                lines.append(f"  {finding.text}: {self.interval(finding.estimate)}")
                lines += [f"      {self.command(finding)}"] * bool(self._folder)
            if more := len(self.of(search)) - len(self.worst(search)):
                lines.append(f"  and {more:,} more" + f", in {PAGE}" * bool(self._folder))
        return printable("\n".join(lines))


def _suite_lines(conditions: list[Any]) -> Iterator[str]:
    yield 'name = "stress"\n'
    for each in conditions:
        fields = {"name": each.name, "steps": each.steps, "score_after": each.score_after}
        yield "\n[[conditions]]\n"
        yield from (f"{key} = {_toml(value)}\n" for key, value in fields.items() if value)
        yield f"env.faults = {_toml(each.env['faults'])}\n"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
