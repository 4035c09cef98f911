"""A map as JSON data."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from gym_robust_nav.files import check_version
from gym_robust_nav.maps.base import MAX_OBSTACLES, MAX_WALLS, BaseMap
from gym_robust_nav.maps.formats.checks import read_bytes
from gym_robust_nav.maps.frame import Frame
from gym_robust_nav.maps.shapes import Disc, Polygon, Shape

VERSION = 2  # it adds the frame and the outskirts: other maps are still written as version 1


class _Shape(msgspec.Struct, forbid_unknown_fields=True):
    rectangle: tuple[float, float, float, float] | None = None
    polygon: Any = None
    holes: Any = None
    disc: Any = None
    radius: Any = None


class _Frame(msgspec.Struct, forbid_unknown_fields=True):
    metres_per_unit: Any
    origin: Any = (0, 0, 0)
    scaled_by_hand: bool = False


class _Map(msgspec.Struct, forbid_unknown_fields=True):
    version: float
    size: Any
    start: Any = None
    target: Any = None
    frame: _Frame | None = None
    outskirts: Any = 0.0
    walls: list[_Shape] = []
    obstacles: list[_Shape] = []


def map_from_data(data: Any) -> BaseMap:
    if isinstance(data, Mapping) and "version" in data:
        check_version(data["version"], VERSION)
    try:
        stored = msgspec.convert(data, _Map)
    except msgspec.ValidationError as error:
        raise ValueError(f"not a map: {error}") from None
    walls = _shapes_from("walls", stored.walls, MAX_WALLS)
    obstacles = _shapes_from("obstacles", stored.obstacles, MAX_OBSTACLES)
    frame = Frame(**msgspec.structs.asdict(stored.frame)) if stored.frame else None
    return BaseMap(
        stored.size, walls, obstacles, stored.start, stored.target, frame, stored.outskirts
    )


def map_to_data(arena: BaseMap) -> dict[str, Any]:
    frame = arena.frame and {**vars(arena.frame), "origin": list(arena.frame.origin)}
    newer = {
        key: value for key, value in (("frame", frame), ("outskirts", arena.outskirts)) if value
    }
    return {
        "version": VERSION if newer else 1,
        "size": list(arena.size),
        "start": arena.start and list(arena.start),
        "target": arena.target and list(arena.target),
        **newer,
        "walls": [_shape_to_data(wall) for wall in arena.walls],
        "obstacles": [_shape_to_data(obstacle) for obstacle in arena.obstacles],
    }


def map_to_text(arena: BaseMap) -> str:
    """JSON with a line for each shape."""

    def text(value: Any) -> str:
        if value and isinstance(value, list) and isinstance(value[0], dict):
            return "[\n" + ",\n".join(f"    {json.dumps(shape)}" for shape in value) + "\n  ]"
        return json.dumps(value)

    entries = (f'  "{key}": {text(value)}' for key, value in map_to_data(arena).items())
    return "{\n" + ",\n".join(entries) + "\n}\n"


def _shapes_from(name: str, stored: list[_Shape], limit: int) -> list[Shape]:
    if len(stored) > limit:
        raise ValueError(f"the map has {len(stored):,} {name}; the limit is {limit:,}")
    shapes = []
    for i, shape in enumerate(stored):
        try:
            shapes.append(_shape_from(shape))
        except ValueError as error:
            raise ValueError(f"{name}[{i}]: {error}") from None
    return shapes


def _shape_from(shape: _Shape) -> Shape:
    keys = [key for key, value in msgspec.structs.asdict(shape).items() if value is not None]
    if shape.rectangle and keys == ["rectangle"]:
        return Polygon.rectangle(*shape.rectangle)
    if keys in (["polygon"], ["polygon", "holes"]):
        return Polygon(shape.polygon, () if shape.holes is None else shape.holes)
    if keys == ["disc", "radius"]:
        return Disc(shape.disc, shape.radius)
    raise ValueError(
        'a shape has "rectangle", or "polygon" and perhaps "holes", or "disc" and "radius"; '
        f"this one has {keys}"
    )


def _shape_to_data(shape: Shape) -> dict[str, Any]:
    if isinstance(shape, Disc):
        return {"disc": shape.centre.tolist(), "radius": shape.radius}
    points = shape.points.tolist()
    if shape.holes:
        return {"polygon": points, "holes": [hole.tolist() for hole in shape.holes]}
    (left, bottom), (right, top) = points[0], points[2]
    if points == [[left, bottom], [right, bottom], [right, top], [left, top]]:
        return {"rectangle": [left, bottom, right, top]}
    return {"polygon": points}


def read_json(path: Path) -> BaseMap:
    try:
        return map_from_data(json.loads(read_bytes(path), object_pairs_hook=_object))
    except json.JSONDecodeError as error:
        raise ValueError(f"the JSON is cut off or not valid: {error}") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` would silently drop the first of two lists of walls."""
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise ValueError(f"the key {key!r} appears twice")
        entries[key] = value
    return entries
