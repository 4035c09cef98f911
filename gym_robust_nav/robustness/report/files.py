"""The files of a report's folder, and how cells go into them."""

import csv
import itertools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

FORMAT = 2
MANIFEST, EPISODES = "report.json", "episodes.csv"


def check_unused(folder: str | os.PathLike[str]) -> None:
    """Raise unless a report could go into a folder with no harm to anything there."""
    folder = Path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} is in use, and a report overwrites nothing: name a new folder")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise ValueError(f"cannot write the report to {folder}: {nearest} is no writable folder")


def write_table(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """A new CSV file, unless there are no rows. NaN is an empty cell."""
    rows = iter(rows)
    if (first := next(rows, None)) is None:
        return
    with path.open("x", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(first)
        writer.writerows(map(_cell, row.values()) for row in itertools.chain([first], rows))


def _cell(value: Any) -> Any:
    if isinstance(value, str):  # a spreadsheet would run these as formulas
        return "'" + value if value.lstrip().startswith(("=", "+", "-", "@")) else value
    return value if value == value else ""
