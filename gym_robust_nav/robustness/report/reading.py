"""Reads one episode back from a report's folder."""

import codecs
import csv
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TextIO

import msgspec

from gym_robust_nav.files import check_version
from gym_robust_nav.maps.first_release import upgrade_keywords
from gym_robust_nav.robustness.conditions import MAX_BATCH_SIZE, MAX_STEPS
from gym_robust_nav.robustness.report.files import EPISODES, FORMAT, MANIFEST
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.settings import unregistered, whole_number
from gym_robust_nav.task import TASKS

_Count = Annotated[int, msgspec.Meta(ge=1, le=10_000_000)]


class Source(msgspec.Struct):
    """How the command line loaded a policy."""

    policy: str
    learning: bool
    exploring: bool | None
    champion: dict[str, Any] | None = None  # its file's content, since a run or a name may change


class SavedTrial(msgspec.Struct):
    policy: str
    suite: str
    condition: str
    steps: Annotated[int, msgspec.Meta(ge=1, le=MAX_STEPS)]  # the limit
    env: dict[str, Any]
    score_after: int = 0
    own_env: bool = False  # A user's function made it, or wrappers were round it.


class _Manifest(msgspec.Struct):
    format: int
    env_id: str
    seed: Annotated[int, msgspec.Meta(ge=0)]
    episodes: _Count
    sources: dict[str, Source]
    trials: list[SavedTrial]
    batch_size: Annotated[int, msgspec.Meta(ge=1, le=MAX_BATCH_SIZE)] = 1  # format 1 lacks it
    outside: bool = False  # Its env has no task.


class _Row(msgspec.Struct):
    row: int
    steps: _Count
    total: float = msgspec.field(name="return")


class SavedEpisode(NamedTuple):
    row: int
    env_id: str
    trial: SavedTrial
    source: Source | None
    seed: int
    steps: int
    total: float  # its return
    format: int  # of its report
    batch_size: int  # of the batch that it ran in
    place: int  # in that batch


def read_episode(folder: str | os.PathLike[str], row: int | None = None) -> SavedEpisode:
    """The episode with this number in the column `row`, or else the one with the lowest score.

    The table may have been sorted or filtered, and its seeds rounded by a spreadsheet.
    """
    manifest = _read_manifest(Path(folder, MANIFEST))
    last = len(manifest.trials) * manifest.episodes - 1
    if row is not None:
        whole_number("row", row, 0, last)
    path = Path(folder, EPISODES)
    try:
        with path.open(newline="", encoding=_encoding(path), errors="replace") as file:
            found = msgspec.convert(_pick(_read_table(file), row), _Row, strict=False)
        trial, episode = divmod(whole_number("row", found.row, 0, last), manifest.episodes)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    seed = int(derive_seeds(Purpose.TEST, episode + 1, manifest.seed)[-1])
    saved = manifest.trials[trial]
    saved.env = upgrade_keywords(saved.env, TASKS[manifest.env_id]().radius)
    source = manifest.sources.get(saved.policy)
    place = episode % manifest.batch_size
    size = min(manifest.batch_size, manifest.episodes - (episode - place))
    outcome = seed, found.steps, found.total
    return SavedEpisode(
        found.row, manifest.env_id, saved, source, *outcome, manifest.format, size, place
    )


def _encoding(path: Path) -> str:
    """Spreadsheets save "Unicode text" as UTF-16. Only digits are read, so no other one matters."""
    with path.open("rb") as file:
        return (
            "utf-16" if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
        )


def _read_table(file: TextIO) -> Iterator[dict[str, str]]:
    """The columns that a replay needs, with any usual separator and decimal mark."""
    header = file.readline()
    separator = max(",;\t", key=header.count)
    names = next(csv.reader([header], delimiter=separator), [])
    if missing := [name for name in ("row", "steps", "return") if name not in names]:
        raise ValueError(f"it has no column {missing[0]!r}, between commas, semicolons or tabs")
    for row in csv.DictReader(file, names, restval="", delimiter=separator):
        yield {
            name: row.get(name, "").replace(",", ".")
            for name in ("row", "steps", "return", "score")
        }


def _pick(rows: Iterable[dict[str, str]], number: int | None) -> dict[str, str]:
    if number is None:
        found = min(rows, key=lambda row: float(row.get("score") or "inf"), default=None)
    else:
        found = next((row for row in rows if row.get("row") == str(number)), None)
    if found is None:
        raise ValueError("it has no rows" if number is None else f"it has no row {number}")
    return found


def _read_manifest(path: Path) -> _Manifest:
    if not path.is_file():
        raise ValueError(f"{path.parent} is not a report's folder: it has no {path.name}")
    try:
        data = msgspec.convert(json.loads(path.read_bytes()), dict[str, Any])
        check_version(data.get("format"), FORMAT)
        manifest = msgspec.convert(data, _Manifest)
        if manifest.outside:
            raise ValueError(f"only tasks can be filmed: save trajectories of {manifest.env_id!r}")
        if manifest.env_id not in TASKS:  # `gym.make` would import whatever module it names
            raise ValueError(unregistered("task", manifest.env_id, list(TASKS)))
        for trial in manifest.trials:
            TASKS[manifest.env_id].from_dict(trial.env)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None
    return manifest
