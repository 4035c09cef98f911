"""The checks that the readers share."""

import math
import reprlib
from pathlib import Path
from typing import Any

from gym_robust_nav.maps.base import MAX_CELLS

MAX_FILE_BYTES = 100_000_000


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    size = path.stat().st_size
    if size > limit:
        raise ValueError(f"the file has {size:,} bytes; the limit is {limit:,}")
    return path.read_bytes()


def check_cells(width: float, height: float) -> None:
    if min(width, height) < 1 or width * height > MAX_CELLS:
        raise ValueError(
            f"it has {width:,.0f} x {height:,.0f} cells, but a map has from 1 to {MAX_CELLS:,}"
        )


def read_number(name: str, text: Any) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be a number, not {reprlib.repr(text)}")
