"""Reads the grids of the MovingAI path-finding benchmarks."""

from pathlib import Path

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps.formats.checks import check_cells, read_bytes, read_number

_PASSABLE, _BLOCKED = b".GS", b"@OTW"


def read_movingai(path: Path) -> Array:
    lines = read_bytes(path).decode("utf-8-sig").upper().rstrip().splitlines()
    height, width, first = _read_header(lines)
    check_cells(width, height)
    rows = [line.rstrip() for line in lines[first:]]
    if len(rows) != height:
        raise ValueError(f"it has {len(rows):,} rows, but its height is {height:g}")
    for number, row in enumerate(rows, first + 1):
        if len(row) != width:
            raise ValueError(f"line {number} has {len(row):,} cells, but the width is {width:g}")
    cells = np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8).reshape(len(rows), -1)
    is_known, blocks = (
        np.isin(range(256), list(set_)) for set_ in (_PASSABLE + _BLOCKED, _BLOCKED)
    )
    if not (known := is_known[cells]).all():
        y, x = divmod(int(known.argmin()), cells.shape[1])
        raise ValueError(
            f"line {first + y + 1} has {rows[y][x]!r}, but a cell is one of . G S @ O T W"
        )
    return np.asarray(blocks[cells[::-1]])


def _read_header(lines: list[str]) -> tuple[float, float, int]:
    """The height, the width, and the index of the first row. The `type` line is optional."""
    fields: dict[str, str] = {}
    for index, line in enumerate(lines):
        key, *words = line.split() or [""]
        if key == "MAP" and {"HEIGHT", "WIDTH"} <= fields.keys():
            height, width = (read_number(key, fields[key.upper()]) for key in ("height", "width"))
            return height, width, index + 1
        if key not in ("", "TYPE", "HEIGHT", "WIDTH"):
            break
        fields[key] = " ".join(words)
    raise ValueError('a MovingAI map begins with the lines "height N", "width N" and "map"')
