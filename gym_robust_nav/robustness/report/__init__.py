"""What `evaluate` returns: measurements that can be printed, drawn and saved."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from gym_robust_nav.robustness.report.comparison import Comparison
from gym_robust_nav.robustness.report.measurements import Measurements, Row
from gym_robust_nav.terminal import escaping_stdout, printable


class Report(Measurements):
    """Its tables are lists of dicts, ready for `pandas.DataFrame`. `print` it for a summary."""

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """By suite, for its main metric."""
        return {suite: Comparison(self, suite) for suite in self.suites}

    @cached_property
    def method_summary(self) -> list[Row]:
        """For each method and metric, statistics over its seeds. It is empty without methods."""
        return [
            row
            for suite, main in self.comparisons.items() if self.methods
            for metric in self.suites[suite][self.policies[0]][0].metrics
            for row in (main if metric == main.metric else Comparison(self, suite, metric)).rows()
        ]  # fmt: skip

    @cached_property
    def method_differences(self) -> list[Row]:
        """`method` less `versus` in the main metric, for each pair and each of those statistics."""
        suites = self.comparisons.values() if self.methods else ()
        return [row for each in suites for row in each.difference_rows()]

    def figure(self, suite: str | None = None, metric: str | None = None) -> Any:
        """A Matplotlib figure, by default of the main metric. A lone suite needs no name."""
        from gym_robust_nav.robustness.report.plots import suite_figure
        from gym_robust_nav.robustness.style import paper_style

        with paper_style():
            return suite_figure(self._compare(suite, metric))

    def latex(self, suite: str | None = None, metric: str | None = None) -> str:
        """A table for one suite, or for each. It needs the package booktabs."""
        from gym_robust_nav.robustness.report.latex import latex_table

        suites = [suite] if suite else self.suites
        return "\n".join(latex_table(self._compare(each, metric)) for each in suites)

    def show(self) -> None:
        """Print the tables, in colour where the terminal has it."""
        from gym_robust_nav.robustness.report.tables import print_tables

        with escaping_stdout():
            print_tables(self, self.comparisons.values())

    def save(
        self, folder: str | os.PathLike[str], sources: Mapping[str, Any] | None = None
    ) -> None:
        """Write tables, figures and TensorBoard events into a new or empty folder.

        `sources` says, by policy, how `robust-nav replay` can load it again.
        """
        from gym_robust_nav.robustness.report.saving import save_report

        save_report(self, folder, sources or {})

    def as_text(self) -> str:
        from gym_robust_nav.robustness.report.tables import tables_as_text

        return tables_as_text(self, self.comparisons.values())

    def __repr__(self) -> str:
        return printable(self.as_text())

    def _compare(self, suite: str | None, metric: str | None) -> Comparison:
        asked = Comparison(self, suite, metric)
        return self.comparisons[asked.suite] if asked.is_main else asked
