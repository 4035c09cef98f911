"""Reads the formats that store a grid. Each reader returns blocked cells [y, x], with y up."""

import math
import reprlib
import warnings
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from gym_robust_nav.jit import Array
from gym_robust_nav.maps.map import MAX_CELLS

MAX_FILE_BYTES = 100_000_000  # of a JSON or MovingAI map
MAX_YAML_BYTES = 20_000

_IMAGE_FORMATS = ["PNG", "PPM", "BMP", "GIF", "JPEG", "TIFF"]
_ROS_UNKNOWN = 205  # the grey that ROS saves, which its newer free_thresh would read back as free
_PASSABLE, _BLOCKED = b".GS", b"@OTW"


def read_bytes(path: Path, limit: int) -> bytes:
    size = path.stat().st_size
    if size > limit:
        raise ValueError(f"the file has {size:,} bytes; the limit is {limit:,}")
    return path.read_bytes()


def read_image(path: Path) -> Array:
    """Dark is wall. Transparent parts count as white paper."""
    return _greys(path, behind=255) < 128


def read_ros(path: Path) -> Array:
    """A map_server YAML file and its image. Every cell that is not known to be free blocks."""
    import yaml

    try:
        # This loader leaves values as text: the others take 5e-2 for a word, and 010 for eight.
        fields = yaml.load(read_bytes(path, MAX_YAML_BYTES), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"not valid YAML: {' '.join(str(error).split())}") from None
    for key in "image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh":
        if not isinstance(fields, dict) or not fields.get(key):
            raise ValueError(f"not a whole ROS map: it has no {key!r}")
    if not isinstance(fields["origin"], list) or len(fields["origin"]) != 3:
        raise ValueError(f"origin must be [x, y, yaw], not {reprlib.repr(fields['origin'])}")
    if yaw := [_number("origin", value) for value in fields["origin"]][2]:
        raise ValueError(f"origin has a yaw of {yaw:g}: set it to 0 to read the map unrotated")
    if _number("resolution", fields["resolution"]) <= 0:
        raise ValueError(f"resolution must be above 0, not {fields['resolution']}")
    free, occupied = (_number(key, fields[key]) for key in ("free_thresh", "occupied_thresh"))
    if not 0 <= free <= occupied <= 1:
        raise ValueError(
            f"free_thresh and occupied_thresh must rise from 0 to 1, not {free:g} and {occupied:g}"
        )
    negate = _word("negate", fields["negate"], ["0", "1", "false", "true"]) in ("1", "true")
    mode = _word("mode", fields.get("mode", "trinary"), ["trinary", "scale", "raw"])

    levels = 255 - np.arange(256) if negate else np.arange(256)
    if mode == "raw":  # percentages, and anything higher for unknown
        blocks = levels / 100 >= free
    else:
        blocks = ((255 - levels) / 255 >= free) | (levels == _ROS_UNKNOWN)
    image = _find_image(path, fields["image"])
    try:
        return np.asarray(blocks[_greys(image, behind=255 * int(blocks[255]))])
    except ValueError as error:
        raise ValueError(f"its image {image}: {error}") from None


def read_movingai(path: Path) -> Array:
    lines = read_bytes(path, MAX_FILE_BYTES).decode("utf-8-sig").upper().strip().splitlines()
    header = [line.split() for line in lines[:4]]
    if [words[:1] for words in header] != [["TYPE"], ["HEIGHT"], ["WIDTH"], ["MAP"]]:
        raise ValueError("a MovingAI map begins with four lines: type, height, width and map")
    height, width = (_number(words[0].lower(), " ".join(words[1:])) for words in header[1:3])
    _check_cells(width, height)
    if len(lines) - 4 != height:
        raise ValueError(f"it has {len(lines) - 4:,} rows, but its height is {height:g}")
    rows = [line.rstrip() for line in lines[4:]]
    for number, row in enumerate(rows, 5):
        if len(row) != width:
            raise ValueError(f"line {number} has {len(row):,} cells, but the width is {width:g}")
    cells = np.frombuffer("".join(rows).encode("ascii", "replace"), np.uint8).reshape(len(rows), -1)
    is_known, blocks = (
        np.isin(range(256), list(set_)) for set_ in (_PASSABLE + _BLOCKED, _BLOCKED)
    )
    if not (known := is_known[cells]).all():
        y, x = divmod(int(known.argmin()), cells.shape[1])
        raise ValueError(f"line {y + 5} has {rows[y][x]!r}, but a cell is one of . G S @ O T W")
    return np.asarray(blocks[cells[::-1]])


def _greys(path: Path, behind: int) -> Array:
    """Levels from 0 to 255, with y up. `behind` is the level that shows through transparency."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        # Pillow warns of damaged metadata, and of sizes that the next line refuses.
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, "r", _IMAGE_FORMATS) as file,
        ):
            _check_cells(*file.size)
            image = _decoded(file)
            ImageOps.exif_transpose(image, in_place=True)
    except Image.DecompressionBombError:
        raise ValueError(f"the image has more than {MAX_CELLS:,} cells, the limit") from None
    except UnidentifiedImageError:
        raise ValueError("not an image, or one whose header is damaged") from None
    except (OSError, SyntaxError, TypeError, EOFError, OverflowError) as error:
        raise ValueError(f"the image cannot be read: {error}") from None
    if image.mode == "F":
        raise ValueError("its pixels are floating-point numbers: save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8, not scale them
        return np.asarray(np.asarray(image)[::-1] >> 8, np.uint8)
    if image.has_transparency_data:
        see_through, image = image.convert("RGBA"), Image.new("L", image.size, behind)
        image.paste(see_through, mask=see_through)
    return np.asarray(image.convert("L"))[::-1]


def _decoded(image: Any) -> Any:
    try:
        image.load()
    except (OSError, ValueError) as error:
        raise ValueError(f"the image is cut off or damaged ({error})") from None
    return image


def _find_image(description: Path, name: Any) -> Path:
    """A saved map may name its image by a path on the machine that it came from."""
    if isinstance(name, str):
        for image in description.parent / name, description.parent / PureWindowsPath(name).name:
            if image.is_file():
                return image
    raise ValueError(f"its image {reprlib.repr(name)} is not beside it")


def _check_cells(width: float, height: float) -> None:
    if min(width, height) < 1 or width * height > MAX_CELLS:
        raise ValueError(
            f"it has {width:,.0f} x {height:,.0f} cells, but a map has from 1 to {MAX_CELLS:,}"
        )


def _number(name: str, text: Any) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be a number, not {reprlib.repr(text)}")


def _word(name: str, text: Any, known: list[str]) -> str:
    if not isinstance(text, str) or text.lower() not in known:
        raise ValueError(f"{name} must be one of {', '.join(known)}, not {reprlib.repr(text)}")
    return text.lower()
