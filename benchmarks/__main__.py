"""Prints a benchmark as a Markdown table, a row at a time."""

import importlib
import warnings
from typing import Literal

import tyro


def main(table: Literal["targets", "survey", "scaling"] = "targets", /, repeats: int = 5) -> None:
    """Time the project on a quiet machine.

    Args:
        table: The speed targets, a survey of every feature, or growth at ten times the size.
        repeats: How many passes each median is taken over.
    """
    benchmark = importlib.import_module(f"benchmarks.{table}")
    warnings.filterwarnings("ignore", ".*is out of date")  # It would land inside the table.
    print("|", " | ".join(benchmark.COLUMNS), "|")
    print("|---" * len(benchmark.COLUMNS) + "|", flush=True)
    for row in benchmark.rows(repeats):
        print("|", " | ".join(row), "|", flush=True)


tyro.cli(main)
