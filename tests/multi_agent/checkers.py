"""PettingZoo's checkers. Importing them loads one of its own envs in a way that it deprecates."""

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "The old environment creation API", DeprecationWarning)
    import pettingzoo.test as checkers

__all__ = ["checkers"]
