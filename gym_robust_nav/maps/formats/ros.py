"""Reads the maps of ROS's map_server: a YAML file that describes an image."""

import contextlib
import reprlib
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps.formats.checks import read_bytes, read_number
from gym_robust_nav.maps.formats.images import ROS_UNKNOWN, read_greys
from gym_robust_nav.maps.frame import Frame

SUFFIXES = ".yaml", ".yml"
MAX_YAML_BYTES = 20_000
_YES, _NO = ["1", "true", "yes", "y", "on"], ["0", "false", "no", "n", "off"]


class Description(NamedTuple):
    image: Path
    frame: Frame  # In it, a unit is a cell.
    blocks: Array  # It says for each grey level whether it is not known to be free.
    ignores_negate: bool  # The file asks for `negate`, but its mode is raw.


def read_ros(path: Path) -> tuple[Array, Frame]:
    """The cells that are not known to be free, and the frame in which a unit is a cell."""
    image, frame, blocks, _ = read_description(path)
    try:
        greys, opacity = read_greys(image)
    except ValueError as error:
        raise ValueError(f"its image {image}: {error}") from None
    return blocks[greys] if opacity is None else blocks[greys] | (opacity < 255), frame


def read_description(path: Path) -> Description:
    fields = _read_fields(path)
    for key in "image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh":
        if not fields.get(key):
            raise ValueError(f"not a whole ROS map: it has no {key!r}")
    negate = _word("negate", fields["negate"], _NO + _YES) in _YES
    is_raw = _word("mode", fields.get("mode", "trinary"), ["trinary", "scale", "raw"]) == "raw"
    frame, blocks = _read_frame(fields), _blocking_greys(fields, negate, is_raw)
    return Description(_find_image(path, fields["image"]), frame, blocks, negate and is_raw)


def description_of(image: Path) -> Path | None:
    """The YAML file beside an image that names it. One of the same name comes first."""
    beside = [path for path in image.parent.glob("*.[yY]*") if path.suffix.lower() in SUFFIXES]
    for path in sorted(beside, key=lambda path: (path.stem != image.stem, path.name)):
        with contextlib.suppress(ValueError, OSError, RecursionError):  # YAML has other uses
            fields = _read_fields(path)
            if "resolution" in fields and _find_image(path, fields.get("image")).samefile(image):
                return path
    return None


def _read_fields(path: Path) -> dict[str, Any]:
    import yaml

    try:
        # This loader leaves values as text: the others take 5e-2 for a word, and 010 for eight.
        fields = yaml.load(read_bytes(path, MAX_YAML_BYTES), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"not valid YAML: {' '.join(str(error).split())}") from None
    return fields if isinstance(fields, dict) else {}


def _read_frame(fields: dict[str, Any]) -> Frame:
    if not isinstance(fields["origin"], list) or len(fields["origin"]) != 3:
        raise ValueError(f"origin must be [x, y, yaw], not {reprlib.repr(fields['origin'])}")
    x, y, yaw = fields["origin"]
    if str(yaw).lower().lstrip("+-.") == "nan":  # map_saver's word for a map with no orientation
        yaw = 0
    if (resolution := read_number("resolution", fields["resolution"])) <= 0:
        raise ValueError(f"resolution must be above 0, not {fields['resolution']}")
    x, y, yaw = (read_number("origin", value) for value in (x, y, yaw))
    return Frame(resolution, (x, y, yaw))


def _blocking_greys(fields: dict[str, Any], negate: bool, is_raw: bool) -> Array:
    """Bools [grey level]."""
    free, occupied = (read_number(key, fields[key]) for key in ("free_thresh", "occupied_thresh"))
    if not 0 <= free <= occupied <= 1:
        raise ValueError(
            f"free_thresh and occupied_thresh must rise from 0 to 1, not {free:g} and {occupied:g}"
        )
    levels = np.arange(256)
    if is_raw:
        return levels / 100 >= free  # percentages, never negated, and anything higher for unknown
    levels = levels[::-1] if negate else levels
    # ROS's newer default for free_thresh would read its own grey for unknown back as free.
    return np.asarray(((255 - levels) / 255 >= free) | (levels == ROS_UNKNOWN))


def _find_image(description: Path, name: Any) -> Path:
    """A saved map may name its image by a path on the machine that it came from."""
    if isinstance(name, str):
        for image in description.parent / name, description.parent / PureWindowsPath(name).name:
            if image.is_file():
                return image
    raise ValueError(f"its image {reprlib.repr(name)} is not beside it")


def _word(name: str, text: Any, known: list[str]) -> str:
    if not isinstance(text, str) or text.lower() not in known:
        raise ValueError(f"{name} must be one of {', '.join(known)}, not {reprlib.repr(text)}")
    return text.lower()
