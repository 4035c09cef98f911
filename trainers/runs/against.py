"""Reads the findings of a stress search, as the faults and worlds that a run trains on."""

import dataclasses
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gym_robust_nav.faults import Fault, read_faults
from gym_robust_nav.maps import Map
from gym_robust_nav.robustness.conditions import read_suite
from gym_robust_nav.robustness.report.files import MANIFEST
from gym_robust_nav.robustness.search.findings import SUITE, WORLDS
from gym_robust_nav.task import TASKS
from trainers.env import TrainingEnv
from trainers.runs.files import reading

_BROKEN_SHARE = 0.5
_MOST_FINDINGS = {1: 140, 2: 40}  # It goes by their number of faults, of which an env can take 256.
# With these fields, a fault lets nothing of a sensor's readings through.
_BLINDING: list[dict[str, Any]] = [
    {"kind": "stuck"},
    {"kind": "frozen"},
    {"kind": "gain", "value": 0},
    {"kind": "dropout", "probability": 1},
    {"kind": "spike", "probability": 1},
]
_CRIPPLING = {"kind": "weak_wheel", "fraction": 0}


class _Origin(msgspec.Struct):
    env_id: str


def read_findings(folder: Path, env: TrainingEnv, env_id: str | None) -> tuple[Any, Any]:
    """The faults and the maps to train on, as JSON data. `env_id` is None for a user's own env."""
    _check_origin(folder, env.task.env_id if env.task else env_id)
    listed = [read_faults(each.env.get("faults")) for each in read_suite(folder / SUITE).conditions]
    if max(map(len, listed)) > max(_MOST_FINDINGS):
        raise ValueError(f"each condition of {folder / SUITE} must have at most two faults")
    sensors = env.task.sensors() if env.task else range(env.observation_space.shape[0])
    listed = [each for each in listed if not _is_hopeless(each, sensors)]
    findings = [
        each
        for size, most in _MOST_FINDINGS.items()
        for each in [found for found in listed if len(found) == size][:most]
    ]
    worlds = [Map.load(path).to_dict() for path in sorted(folder.glob(f"{WORLDS}/*.json"))]
    if worlds and env.envs:
        problem = f"the worlds in {folder} need a task by its id, and not an env of your own"
        if not findings:
            raise ValueError(problem)
        warnings.warn(f"{problem}: this run trains against the faults alone", stacklevel=4)
        worlds = []
    if not (findings or worlds):
        raise ValueError(f"the stress search in {folder} found nothing that training could mend")
    return _mixture(findings, len(env.task.faults) if env.task else 0), worlds


def _check_origin(folder: Path, env_id: str | None) -> None:
    if not (folder / SUITE).is_file():
        raise ValueError(f"{folder} is not the folder of a stress search: it has no {SUITE}")
    with reading(folder / MANIFEST):
        origin = msgspec.json.decode((folder / MANIFEST).read_text("utf-8-sig"), type=_Origin)
    ids = origin.env_id, env_id or origin.env_id
    if len({TASKS[each].family if each in TASKS else each for each in ids}) > 1:
        raise ValueError(f"the findings in {folder} are for {origin.env_id}, and not for {env_id}")


def _is_hopeless(faults: Sequence[Fault], sensors: range) -> bool:
    """No policy can work without any sensor, or with a wheel that does not turn."""
    working = set(sensors)
    for fields in (fault.to_dict() for fault in faults):
        if _CRIPPLING.items() <= fields.items():
            return True
        if any(each.items() <= fields.items() for each in _BLINDING):
            working -= {*sensors} if fields["sensor"] == "all" else {*np.ravel(fields["sensor"])}
    return not working


def _mixture(findings: Sequence[Sequence[Fault]], stream: int) -> list[dict[str, Any]]:
    """Faults that give some episodes one finding each.

    Lists that share a stream draw the same place, so the two faults of a pair come together.
    """
    findings, mixed = sorted(findings, key=len, reverse=True), []
    for place in range(len(findings[0]) if findings else 0):
        # A training episode may be over before the step at which the search let a fault strike.
        faults = [dataclasses.replace(f[place], start=0).to_dict() for f in findings if f[place:]]
        chance = _BROKEN_SHARE * len(faults) / len(findings)
        mixed.append({"kind": "one_of", "faults": faults, "chance": chance, "stream": stream})
    return mixed
