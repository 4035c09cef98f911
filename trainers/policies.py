"""Loads a policy: an evolved one, a scripted one, or a user's own."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from gym_robust_nav.robustness.policy import MAX_NAME
from gym_robust_nav.robustness.report.reading import SavedEpisode, Source
from gym_robust_nav.robustness.sb3_policy import SB3Policy, is_sb3_model, load_model
from gym_robust_nav.settings import unknown_name
from gym_robust_nav.task import TASKS
from trainers.champion import SHIPPED, Champion, load_champion
from trainers.imports import import_named
from trainers.runs.checkpoint import Checkpoint
from trainers.runs.folder import RunFolder

_ZIP = re.compile(r"(?P<model>.+\.zip)(,(?P<statistics>.+))?")
_RUN = re.compile(r"(?P<cell>.*?),?seed=(?P<seed>\d+)")
# A report of format 1 holds only a name, which meant the champion that 0.1.0 shipped.
_FIRST_RELEASE = {
    name: SHIPPED[name].with_name(f"{name}-0.1.0.json") for name in ("gp-robust", "gnp-robust")
}


def baselines() -> dict[str, Any]:
    """The classes of the registered tasks' scripted policies, by name."""
    return {
        vars(each).get("name", each.__name__): each
        for task in TASKS.values()
        for each in task.baselines()
    }


def load_policy(
    path_or_name: str | os.PathLike[str], learning: bool = True, exploring: bool | None = None
) -> Any:
    """A `Policy` from a run folder, a champion file or a shipped name. It runs no stored code.

    `learning=False` switches SARSA off, and with it exploration, unless `exploring=True`.
    """
    name = os.fspath(path_or_name)
    if not Path(name).exists():
        if name in (scripted := baselines()):
            return scripted[name]()
        if name not in SHIPPED:
            unknown = unknown_name("policy", name, [*SHIPPED, *scripted])
            raise ValueError(f"no such file or folder, and {unknown}")
    policy = load_champion(name).policy(learning, exploring)
    policy.name = "".join(filter(str.isprintable, name))[-MAX_NAME:]
    with suppress(OSError, ValueError):  # Only a run's checkpoint knows, and it may be gone.
        latest = Checkpoint.load(RunFolder(name).checkpoint)
        if latest.generations == policy.champion.generations:
            policy.training_steps = latest.steps
    return policy


def load_methods(
    sweep: str | os.PathLike[str], learning: bool = True, exploring: bool | None = None
) -> dict[str, list[Any]]:
    """For `evaluate`: each cell of a sweep's grid, with a policy for each of its seeds."""
    if not (cells := sweep_runs(Path(sweep))):
        raise ValueError(f"{sweep} is not a sweep's folder: it has no runs/*seed=N")
    return {name: [load_policy(run, learning, exploring) for run in cells[name]] for name in cells}


def sweep_runs(folder: Path) -> dict[str, list[str]]:
    """The folders of each cell's runs, in the order of their seeds. Other folders have none."""
    cells: dict[str, list[str]] = {}
    found = (_RUN.fullmatch(run.name) for run in folder.glob("runs/*"))
    for run in sorted(filter(None, found), key=lambda run: (run["cell"], int(run["seed"]))):
        name = run["cell"] or folder.absolute().name
        cells.setdefault(name, []).append(str(folder / "runs" / run[0]))
    return cells


def open_policy(source: str, learning: bool = True, exploring: bool | None = None) -> Any:
    """Like `load_policy`, but also for `module:object` and for an SB3 zip, which both run code.

    A zip may be followed by a comma and the file of its `VecNormalize`.
    """
    if not runs_code(source):
        return load_policy(source, learning, exploring)
    if zipped := _ZIP.fullmatch(source):
        return SB3Policy(load_model(zipped["model"]), exploring, zipped["statistics"])
    found = _import(source)
    return SB3Policy(found, exploring) if is_sb3_model(found) else found


def describe_source(source: str, policy: Any, learning: bool, exploring: bool | None) -> Source:
    """What a report stores, so that `reopen_policy` works from any folder, and at any time."""
    path, champion = Path(source), getattr(policy, "champion", None)
    content = None if champion is None or runs_code(source) else champion.to_dict()
    return Source(str(path.absolute()) if path.exists() else source, learning, exploring, content)


def reopen_policy(episode: SavedEpisode, given: str | None, exploring: bool | None = None) -> Any:
    """The policy of a report's episode. A report may be a stranger's, so it never picks code."""
    name = episode.trial.policy
    if episode.source is None and given is None:
        raise ValueError(f"{name!r} was tested from Python: give it with --policy")
    stored = episode.source or Source(name, learning=True, exploring=None)
    exploring = stored.exploring if exploring is None else exploring
    if given is None and stored.champion is not None:
        try:
            return Champion.from_dict(stored.champion).policy(stored.learning, exploring)
        except ValueError as error:
            raise ValueError(f"cannot read the report's champion {name!r}: {error}") from None
    if given is None and runs_code(stored.policy):
        raise ValueError(f"loading {name!r} runs code, so you must ask for it with --policy")
    source = given or stored.policy
    if episode.format == 1:
        source = str(_FIRST_RELEASE.get(source, source))
        exploring = False if runs_code(source) else exploring  # its models were always greedy
    return open_policy(source, stored.learning, exploring)


def runs_code(source: str) -> bool:
    if zipped := _ZIP.fullmatch(source):
        return not Path(zipped["model"]).is_dir()
    return not Path(source).exists() and bool(re.fullmatch(r"[\w.]+:[\w.]+", source))


def _import(source: str) -> Any:
    found = import_named("policy", source)
    try:
        return found() if isinstance(found, type) else found
    except TypeError as error:
        raise ValueError(f"cannot make the policy {source} with no arguments: {error}") from None
