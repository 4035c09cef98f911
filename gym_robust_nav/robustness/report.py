"""What `evaluate` returns: measurements that can be printed and saved."""

import os
from collections.abc import Mapping
from typing import Any

from gym_robust_nav.robustness.measurements import Measurements
from gym_robust_nav.terminal import escaping_stdout, printable


class Report(Measurements):
    """Its tables are lists of dicts, ready for `pandas.DataFrame`. `print` it for a summary."""

    def show(self) -> None:
        """Print the tables, in colour where the terminal has it."""
        from gym_robust_nav.robustness.tables import print_tables

        with escaping_stdout():
            print_tables(self)

    def save(
        self, folder: str | os.PathLike[str], sources: Mapping[str, Any] | None = None
    ) -> None:
        """Write tables, figures and TensorBoard events into a new or empty folder.

        `sources` says, by policy, how `robust-nav replay` can load it again.
        """
        from gym_robust_nav.robustness.saving import save_report

        save_report(self, folder, sources or {})

    def __repr__(self) -> str:
        from gym_robust_nav.robustness.tables import tables_as_text

        return printable(tables_as_text(self))
