"""Reads a map's file as release 0.1 did, so that its runs and reports keep their worlds."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps.files import expanded
from gym_robust_nav.maps.formats import images, ros
from gym_robust_nav.maps.formats.movingai import read_movingai
from gym_robust_nav.maps.formats.schema import map_to_data
from gym_robust_nav.maps.scale import corridor_width, fitting_scale, largest_region
from gym_robust_nav.maps.sources import is_built_in
from gym_robust_nav.maps.tracing import trace


def upgrade_keywords(stored: Mapping[str, Any], radius: float) -> dict[str, Any]:
    """An env's stored keywords, changed to make the same worlds today. Only 0.1 has no `floor`.

    It fitted every grid to its largest free region, read an image without its YAML file, let any
    small shape move, and started robots in any free space.
    """
    source = stored.get("map", "field")
    if "floor" in stored or (is_built_in(source) and stored.get("scale") is None):
        return dict(stored)
    keywords = {**stored, "floor": "all"}
    if isinstance(source, str | os.PathLike) and (path := expanded(source)).is_file():
        if path.suffix.lower() in images.SUFFIXES:
            blocked = images.greys_on_paper(path) < 128
        elif path.suffix.lower() in ros.SUFFIXES:
            blocked = _read_ros(path)
        elif path.suffix.lower() == ".map":
            blocked = read_movingai(path)
        else:
            return keywords
        corridor = corridor_width(largest_region(~blocked))
        scale = stored.get("scale") or fitting_scale(corridor, radius)
        keywords |= {"map": map_to_data(trace(blocked, scale, lambda *_: True)), "scale": None}
    return keywords


def _read_ros(path: Path) -> Array:
    """It negated a raw map too, and blended a translucent pixel with a level that blocks."""
    image, _, blocks, ignores_negate = ros.read_description(path)
    blocks = blocks[::-1] if ignores_negate else blocks
    return np.asarray(blocks[images.greys_on_paper(image, 255 if blocks[255] else 0)])
