"""Trainers for both papers' controllers, their experiments, and the command line."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trainers.champion import load_champion
    from trainers.policies import load_policy
    from trainers.training import resume, train
    from trainers.withholding import withhold_reward

__all__ = ["load_champion", "load_policy", "resume", "train", "withhold_reward"]

_MODULES = {
    "load_champion": "champion",
    "load_policy": "policies",
    "resume": "training",
    "train": "training",
    "withhold_reward": "withholding",
}


def __getattr__(name: str) -> Any:
    """Imports late, so that `robust-nav --help` does not wait for numba."""
    if name not in _MODULES:
        raise AttributeError(f"module 'trainers' has no attribute {name!r}")
    return getattr(importlib.import_module(f"trainers.{_MODULES[name]}"), name)
