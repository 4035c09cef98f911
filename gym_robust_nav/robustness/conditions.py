"""A condition is one way to change the environment; a suite is a named list of them."""

import os
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from gym_robust_nav.robustness.metrics import Metric
from gym_robust_nav.robustness.policy import check_name
from gym_robust_nav.settings import REQUIRED, Settings, plain, setting

MAX_STEPS = 1_000_000
MAX_BATCH_SIZE = 65_536


@dataclass(frozen=True)
class Condition(Settings):
    """Keywords of the environment to test under, and how to score the episodes there."""

    name: str = setting(REQUIRED, "What the report calls it.")
    env: Any = field(default=None, metadata={"help": "Keywords of the env, over any others."})
    _: KW_ONLY
    steps: int | None = setting(None, "The step limit. By default, the policy's own.", 1, MAX_STEPS)
    score_after: int = setting(0, "The score leaves out this many steps.", 0, MAX_STEPS)
    curve: bool = setting(False, "Whether to keep the mean reward at each step.")
    level: float | None = setting(None, "Its place on the x axis of the suite's figure.")
    group: str | None = setting(None, "Tables show the worst of the conditions that share it.")
    wrappers: Any = setting((), "Functions that each take an env, and return it wrapped.")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_name("a condition", self.name)
        if not isinstance(self.env, Mapping | None):
            raise ValueError(f"env must be a dict of the environment's keywords, not {self.env!r}")
        self._keep("env", dict(self.env or {}))
        self._keep("wrappers", read_wrappers(self.wrappers))
        if self.group is not None:
            check_name("a group", self.group)


@dataclass(frozen=True)
class Suite(Settings):
    """Conditions that belong in one figure, and of which the report names the worst."""

    name: str = setting(REQUIRED, "What the report calls it.")
    conditions: Any = field(default=REQUIRED, metadata={"help": "A list of conditions."})
    axis: str = setting("level", "What the conditions' levels measure.")
    metrics: Any = setting((), "Each `Metric` of its own. The first is then its main one.")
    episodes: int | None = setting(None, "For each condition, unless `evaluate` is told.", 1, 10**7)
    sample_of: str | None = setting(
        None, 'What its conditions are a sample of, such as "worlds". Its mean counts each once.'
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_name("a suite", self.name)
        if self.sample_of is not None:
            check_name("a sample", self.sample_of)
        if not isinstance(self.conditions, list | tuple) or not self.conditions:
            raise ValueError(f"conditions must list one or more, not {plain(self.conditions)!r}")
        if not all(isinstance(metric, Metric) for metric in self.metrics):
            raise ValueError(f"metrics must be a list of Metric, not {self.metrics!r}")
        self._keep("conditions", tuple(_read(*each) for each in enumerate(self.conditions)))
        [(name, count)] = Counter(each.name for each in self.conditions).most_common(1)
        if count > 1:
            raise ValueError(f"the suite {self.name!r} has {count} conditions named {name!r}")


def read_wrappers(given: Any) -> tuple[Any, ...]:
    """They are never names, so that a file cannot pick code to run."""
    listed = tuple(given) if isinstance(given, list | tuple) else (given,)
    if not all(map(callable, listed)):
        raise ValueError(f"wrappers must be a list of functions of an env, not {given!r}")
    return listed


def read_suite(path: str | os.PathLike[str]) -> Suite:
    """A TOML file with a `[[conditions]]` table for each condition."""
    path = Path(path)
    try:
        suite = Suite.from_dict({"name": path.stem, **tomllib.loads(path.read_text("utf-8-sig"))})
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    for condition in suite.conditions:
        if "map" in condition.env:
            condition.env["map"] = map_beside(path.parent, condition.env["map"])
    return suite


def map_beside(folder: Path, source: Any) -> Any:
    """A map that a file in this folder names. A path is relative to that file."""
    if isinstance(source, list):
        return [map_beside(folder, each) for each in source]
    if isinstance(source, str) and source and not source.isidentifier():
        return (folder / Path(source).expanduser()).absolute()
    return source


def _read(index: int, given: Any) -> Condition:
    if isinstance(given, Condition):
        return given
    try:
        if not isinstance(given, Mapping):
            raise ValueError(f"expected a Condition or a dict of its fields, not {given!r}")
        return Condition.from_dict(given)
    except ValueError as error:
        raise ValueError(f"conditions[{index}]: {error}") from None
