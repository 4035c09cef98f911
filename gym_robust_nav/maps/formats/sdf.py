"""Reads an SDF document, Gazebo's XML, into the list of its collision shapes and their poses."""

import contextlib
import functools
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps.base import MAX_WALLS
from gym_robust_nav.maps.formats.checks import read_bytes, read_number
from gym_robust_nav.settings import unknown_name

SKIP_ADVICE = "leave the model out with Map.load(path, skip=[NAME])"
_SEARCH_PATHS = "GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "SDF_PATH"
_LARGEST = 10**9  # Products of such numbers cannot overflow.
_SCENERY = "sun", "ground_plane", "ground plane"  # Gazebo's own models, which block nothing


class Collision(NamedTuple):
    model: str  # as Gazebo names it: "outer::inner"
    geometry: Element
    pose: Array  # a 4 x 4 transform into the world
    scale: Array  # along its own axes
    is_static: bool


class _Scope(NamedTuple):
    """A world or a model, and what its parts inherit."""

    element: Element
    files: tuple[Path, ...]  # the chain of includes that leads to it
    prefix: str
    pose: Array
    state: Element | None  # its entry in the world's <state>
    is_static: bool


def read_collisions(path: Path, skip: Collection[str]) -> list[Collision]:
    """Those of every model but the ones named in `skip`."""
    root = _parse(path)
    worlds = root.findall("world") or [root]  # the file of a single model has no world
    if root.tag not in ("sdf", "gazebo") or len(worlds) > 1:
        raise ValueError("an SDF map is an <sdf> element that holds one <world> or a <model>")
    world, state = worlds[0], worlds[0].find("state")
    world.extend(world.findall("state/insertions/model"))
    deleted = [(name.text or "").strip() for name in world.findall("state/deletions/name")]
    reader = _Reader({*skip, *deleted})
    collisions = list(
        reader.collisions(_Scope(world, (path.resolve(),), "", np.eye(4), state, False))
    )
    for name in skip:
        if name not in reader.names:
            raise ValueError(unknown_name("model to skip", name, sorted(set(reader.names))[:100]))
    return collisions


def read_numbers(element: Element | None, tag: str, default: str | None, count: int) -> Array:
    """The numbers in a child element. It is required if there is no default."""
    text = ((element is not None and element.findtext(tag)) or "").strip() or default or ""
    if len(words := text.split()) != count:
        raise ValueError(f"<{tag}> must hold {count} number{'s' * (count > 1)}, not {text[:60]!r}")
    values = np.array([read_number(f"each part of <{tag}>", word) for word in words])
    if np.abs(values).max() > _LARGEST:
        raise ValueError(f"<{tag}> must be within ±{_LARGEST:,}, not {text[:60]!r}")
    return values


@contextlib.contextmanager
def in_model(name: str) -> Iterator[None]:
    """Say which model an error is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"model {name!r}: {error}") from None


class _Reader:
    def __init__(self, skip: Collection[str]) -> None:
        self.names: list[str] = []
        self._skip, self._parts = skip, 0
        self._parse = functools.cache(_parse)  # a world may include one model many times

    def collisions(self, scope: _Scope) -> Iterator[Collision]:
        states = {} if scope.state is None else {(e.tag, e.get("name")): e for e in scope.state}
        for part in scope.element:
            self._count(1)
            if part.tag == "link":
                with in_model(scope.prefix.removesuffix("::")):
                    yield from self._link(scope, part, states.get(("link", part.get("name"))))
            elif part.tag in ("model", "include", "actor", "population"):
                with in_model(scope.prefix + _name_of(part)):
                    inner = self._enter(scope, part, states)
                if inner:
                    yield from self.collisions(inner)

    def _link(self, scope: _Scope, link: Element, state: Element | None) -> Iterator[Collision]:
        pose = _pose_of(link, scope, scope.pose, state)
        scale = read_numbers(scope.state, "scale", "1 1 1", 3)
        self._count(len(link))
        for collision in link.findall("collision"):
            for geometry in collision.findall("geometry/*"):
                placed = _pose_of(collision, scope, pose)
                yield Collision(scope.prefix[:-2], geometry, placed, scale, scope.is_static)

    def _enter(
        self, scope: _Scope, part: Element, states: dict[tuple[str, str | None], Element]
    ) -> _Scope | None:
        """The scope of a model, unless it is left out."""
        if self._is_skipped(scope.prefix + _name_of(part)):
            return None
        if part.tag in ("actor", "population"):
            raise ValueError(f"<{part.tag}> cannot be read: {SKIP_ADVICE}")
        model, files = part, scope.files
        if part.tag == "include":
            if _uri_name(part).lower() in _SCENERY:
                return None
            file = _find_model((part.findtext("uri") or "").strip(), files)
            if file in files:
                raise ValueError(f"{file} includes itself")
            try:
                root = self._parse(file)
            except ValueError as error:
                raise ValueError(f"{file}: {error}") from None
            if (original := root.find("model")) is None:
                if root.find("light") is None:
                    raise ValueError(f"{file} holds no <model>")
                return None
            model, files = _with_overrides(original, part), (*files, file)
        if model.get("placement_frame") or part.find("placement_frame") is not None:
            raise ValueError("a placement_frame cannot be read: give the model's own pose")
        name = model.get("name", "")
        if self._is_skipped(scope.prefix + name):
            return None
        state = states.get(("model", name))
        is_static = scope.is_static or _is_true("<static>", model.findtext("static"))
        pose = _pose_of(model, scope, scope.pose, state)
        return _Scope(model, files, f"{scope.prefix}{name}::", pose, state, is_static)

    def _is_skipped(self, name: str) -> bool:
        self.names.append(name)
        return name in self._skip

    def _count(self, parts: int) -> None:
        self._parts += parts
        if self._parts > 20 * MAX_WALLS:
            raise ValueError(f"with its includes, the world has over {20 * MAX_WALLS:,} parts")


def _parse(path: Path) -> Element:
    # Gazebo allows prefixes that are never declared, which ElementTree's own parser refuses.
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(read_bytes(path).lstrip(), True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"the XML is cut off or not valid: {error}") from None
    root = builder.close()
    if any(element.tag.startswith("xacro:") for element in root.iter()):
        raise ValueError("it holds xacro macros: expand them with xacro first")
    return root


def _name_of(part: Element) -> str:
    return part.get("name") or (part.findtext("name") or "").strip() or _uri_name(part)


def _uri_name(include: Element) -> str:
    return (include.findtext("uri") or "").strip().rstrip("/").rpartition("/")[2]


def _with_overrides(original: Element, include: Element) -> Element:
    model = Element("model", original.attrib)
    if name := (include.findtext("name") or "").strip():
        model.set("name", name)
    overrides = [child for child in include if child.tag in ("pose", "static")]
    model.extend([*overrides, *original])  # `find` takes the first
    return model


def _find_model(uri: str, files: tuple[Path, ...]) -> Path:
    """Look where Gazebo does, and round the files that lead here. Nothing is downloaded."""
    scheme, _, name = uri.rpartition("://")
    if scheme.startswith("http"):
        name = name.rstrip("/").rpartition("/")[2]
    near = [folder for file in files[::-1] for folder in file.parents[:2]]
    listed = os.pathsep.join(os.environ.get(variable, "") for variable in _SEARCH_PATHS)
    folders = (
        *(place for folder in near for place in (folder, folder / "models")),
        *map(Path, filter(None, listed.split(os.pathsep))),
        Path("~/.gazebo/models").expanduser(),
    )
    for folder in folders:
        found = folder / name
        if (config := found / "model.config").is_file():
            versions = sorted(_parse(config).findall("sdf"), key=_version)
            found /= (versions[-1].text or "").strip() if versions else "model.sdf"
        elif found.is_dir():
            found /= "model.sdf"
        if name and found.is_file():
            return found.resolve()
    raise ValueError(
        f"the include {uri!r} is not found: put it in a folder named models beside the world or in "
        f"GZ_SIM_RESOURCE_PATH, or {SKIP_ADVICE}"
    )


def _version(entry: Element) -> list[str]:
    return [part.zfill(3) for part in entry.get("version", "").split(".")]


def _pose_of(element: Element, scope: _Scope, parent: Array, state: Element | None = None) -> Array:
    """An element's pose in the world. Those in <state> are given in the world already."""
    if state is not None and state.find("pose") is not None:
        return _transform(state)
    pose, passed = np.eye(4), set[str]()
    while True:
        pose = _transform(element) @ pose
        given = element.find("pose")
        name = (given is not None and given.get("relative_to")) or element.get("attached_to")
        if not name:
            return np.asarray((scope.pose if passed else parent) @ pose)
        if name in ("__model__", "world"):
            return np.asarray(scope.pose @ pose)
        frames = (e for e in scope.element if e.tag in ("frame", "link", "model", "include"))
        found = next((frame for frame in frames if _name_of(frame) == name), None)
        if found is None or name in passed:
            raise ValueError(f"a pose is relative to {name!r}, which cannot be placed")
        element = found
        passed.add(name)


def _transform(element: Element) -> Array:
    """The 4 x 4 matrix of an element's own <pose>."""
    from scipy.spatial.transform import Rotation

    matrix, pose = np.eye(4), element.find("pose")
    if pose is None or not (pose.text or "").strip():
        return matrix
    is_quaternion = pose.get("rotation_format") == "quat_xyzw"
    values = read_numbers(element, "pose", None, 7 if is_quaternion else 6)
    matrix[:3, 3], turn = values[:3], values[3:]
    if is_quaternion:
        matrix[:3, :3] = Rotation.from_quat(turn).as_matrix()
    elif turn.any():
        matrix[:3, :3] = Rotation.from_euler(
            "xyz", turn, _is_true("degrees", pose.get("degrees"))
        ).as_matrix()
    return matrix


def _is_true(name: str, text: str | None) -> bool:
    word = (text or "").strip().lower() or "false"
    if word not in ("1", "true", "0", "false"):
        raise ValueError(f"{name} must be true or false, not {word[:60]!r}")
    return word in ("1", "true")
