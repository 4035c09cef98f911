"""Loads a policy: an evolved one, a scripted one, or a user's own."""

import os
import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from gym_robust_nav.robustness.reading import SavedEpisode, Source
from gym_robust_nav.robustness.scripted import SCRIPTED
from gym_robust_nav.settings import unknown_name
from trainers.champion import SHIPPED, load_champion

NAMES = [*SHIPPED, *SCRIPTED]


def load_policy(
    path_or_name: str | os.PathLike[str], learning: bool = True, exploring: bool | None = None
) -> Any:
    """A `Policy` from a run folder, a champion file or a shipped name. It runs no stored code.

    `learning=False` switches SARSA off, and with it exploration, unless `exploring=True`.
    """
    name = os.fspath(path_or_name)
    if not Path(name).exists():
        if name in SCRIPTED:
            return SCRIPTED[name]()
        if name not in SHIPPED:
            raise ValueError(f"no such file or folder, and {unknown_name('policy', name, NAMES)}")
    return load_champion(name).policy(learning, exploring)


def open_policy(source: str, learning: bool = True, exploring: bool | None = None) -> Any:
    """Like `load_policy`, but also for `module:object` and for a PPO zip, which both run code."""
    if not _runs_code(source):
        return load_policy(source, learning, exploring)
    return _load_ppo(source) if Path(source).is_file() else _import(source)


def describe_source(source: str, learning: bool, exploring: bool | None) -> Source:
    """What a report stores, so that `reopen_policy` works from any folder."""
    path = Path(source)
    return Source(str(path.absolute()) if path.exists() else source, learning, exploring)


def reopen_policy(episode: SavedEpisode, given: str | None) -> Any:
    """The policy of a report's episode. A report may be a stranger's, so it never picks code."""
    stored, name = episode.source, episode.trial.policy
    if stored is None:
        if given is None:
            raise ValueError(f"{name!r} was tested from Python: give it with --policy")
        return open_policy(given)
    if given is not None:
        return open_policy(given, stored.learning, stored.exploring)
    if _runs_code(stored.policy):
        raise ValueError(f"loading {name!r} runs code, so you must ask for it with --policy")
    return load_policy(stored.policy, stored.learning, stored.exploring)


def _runs_code(source: str) -> bool:
    if Path(source).exists():
        return Path(source).is_file() and Path(source).suffix == ".zip"
    return bool(re.fullmatch(r"[\w.]+:[\w.]+", source))


def _import(source: str) -> Any:
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)  # a console script does not look there by itself
    try:
        found = pkgutil.resolve_name(source)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot import the policy {source}: {error}") from None
    try:
        return found() if isinstance(found, type) else found
    except TypeError as error:
        raise ValueError(f"cannot make the policy {source} with no arguments: {error}") from None


def _load_ppo(path: str) -> Any:
    try:
        from stable_baselines3 import PPO
    except ImportError:
        raise ValueError(f'{path} needs the extra "sb3": pip install stable-baselines3') from None
    try:
        return PPO.load(path, device="cpu")
    except Exception as error:  # its loader has no error type of its own
        raise ValueError(f"{path} is not a PPO model of Stable-Baselines3: {error!r}") from None
