"""Adds the findings of a stress search to the env that a run trains on."""

import dataclasses
from pathlib import Path
from typing import Any

import msgspec

from gym_robust_nav.faults import read_faults
from gym_robust_nav.maps import Map
from gym_robust_nav.robustness.conditions import read_suite
from gym_robust_nav.robustness.files import MANIFEST
from gym_robust_nav.robustness.search.findings import SUITE, WORLDS
from gym_robust_nav.robustness.search.worlds import episode_world
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.task import TASKS, Task
from trainers.runs.files import reading

FaultLists = list[list[dict[str, Any]]]  # Each is the one fault of a finding, or its two.

_BROKEN_SHARE = 0.5
_OWN_FOR_EACH_FOUND = 3  # So many episodes are in the env's own worlds for each in a found one.
_OWN_WORLDS = 128
_MOST_FINDINGS = {1: 140, 2: 40}  # It goes by their number of faults, of which an env can take 256.


class _Origin(msgspec.Struct):
    env_id: str


def read_findings(folder: Path, env: Any) -> tuple[FaultLists, list[Map]]:
    """The faults and the worlds in a folder of `stress`, which must be of this kind of env."""
    if not isinstance(env, str):
        raise ValueError("against needs an env's id, because an env of your own cannot be changed")
    if not (folder / SUITE).is_file():
        raise ValueError(f"{folder} is not the folder of a stress search: it has no {SUITE}")
    with reading(folder / MANIFEST):
        origin = msgspec.json.decode(
            (folder / MANIFEST).read_text("utf-8-sig"), type=_Origin
        ).env_id
    if len({TASKS[each].family if each in TASKS else each for each in (origin, env)}) > 1:
        raise ValueError(f"the findings in {folder} are for {origin}, and not for {env}")
    listed = [read_faults(each.env.get("faults")) for each in read_suite(folder / SUITE).conditions]
    if max(map(len, listed)) > max(_MOST_FINDINGS):
        raise ValueError(f"each condition of {folder / SUITE} must have at most two faults")
    # A training episode may be over before the step at which the search let a fault strike.
    faults = [[dataclasses.replace(f, start=0).to_dict() for f in each] for each in listed if each]
    faults = [
        each
        for size, most in _MOST_FINDINGS.items()
        for each in [found for found in faults if len(found) == size][:most]
    ]
    worlds = [Map.load(path) for path in sorted(folder.glob(f"{WORLDS}/*.json"))]
    if not (faults or worlds):
        raise ValueError(f"the stress search in {folder} found nothing to train against")
    return faults, worlds


def mixture(findings: FaultLists, stream: int) -> list[dict[str, Any]]:
    """Faults that give some episodes one finding each.

    Lists that share a stream draw the same place, so the two faults of a pair come together.
    """
    findings, mixed = sorted(findings, key=len, reverse=True), []
    for place in range(len(findings[0]) if findings else 0):
        faults = [each[place] for each in findings if len(each) > place]
        chance = _BROKEN_SHARE * len(faults) / len(findings)
        mixed.append({"kind": "one_of", "faults": faults, "chance": chance, "stream": stream})
    return mixed


def hardened(task: Task, faults: FaultLists, worlds: list[Map]) -> Task:
    """The task, with the findings beside its own faults and maps."""
    changes: dict[str, Any] = {"faults": [*task.faults, *mixture(faults, len(task.faults))]}
    if worlds:
        # The keywords that generate a world would apply to every map, so its worlds become maps.
        varies = task.generate or task.layout is None or len(task.maps) > 1
        seeds = derive_seeds(Purpose.TRAINING, _OWN_WORLDS if varies else 1).tolist()
        own = list(dict.fromkeys(episode_world(task, seed, pinned=False)[0] for seed in seeds))
        ratio = _OWN_FOR_EACH_FOUND * len(worlds) / len(own)
        changes["map"] = own * max(1, round(ratio)) + worlds * max(1, round(1 / ratio))
        changes |= dict.fromkeys(["scale", "size", "coverage", "gap"]) | {"layout": 0}
    return dataclasses.replace(task, **changes)
