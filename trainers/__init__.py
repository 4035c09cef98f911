"""Trainers, the papers' experiments, and the command line."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gym_robust_nav.sim.controller import Controller as Controller
    from trainers.champion import load_champion as load_champion
    from trainers.env import TrainingEnv as TrainingEnv
    from trainers.fitness import Interface as Interface
    from trainers.fitness import Setup as Setup
    from trainers.imports import import_module as import_module
    from trainers.neural.inputs import Inputs as Inputs
    from trainers.neural.network import Network as Network
    from trainers.neural.scoring import score as score
    from trainers.policies import load_methods as load_methods
    from trainers.policies import load_policy as load_policy
    from trainers.trainer import Individual as Individual
    from trainers.trainer import Trainer as Trainer
    from trainers.trainer import TrainerSettings as TrainerSettings
    from trainers.trainer import register_trainer as register_trainer
    from trainers.training import resume as resume
    from trainers.training import train as train
    from trainers.withholding import withhold_reward as withhold_reward

_NAMES = {
    "gym_robust_nav.sim.controller": ["Controller"],
    "trainers.champion": ["load_champion"],
    "trainers.env": ["TrainingEnv"],
    "trainers.fitness": ["Interface", "Setup"],
    "trainers.imports": ["import_module"],
    "trainers.neural.inputs": ["Inputs"],
    "trainers.neural.network": ["Network"],
    "trainers.neural.scoring": ["score"],
    "trainers.policies": ["load_methods", "load_policy"],
    "trainers.trainer": ["Individual", "Trainer", "TrainerSettings", "register_trainer"],
    "trainers.training": ["resume", "train"],
    "trainers.withholding": ["withhold_reward"],
}
__all__ = [name for names in _NAMES.values() for name in names]


def __getattr__(name: str) -> Any:
    """Imports late, so that `robust-nav --help` does not wait for numba."""
    for module, names in _NAMES.items():
        if name in names:
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'trainers' has no attribute {name!r}")
