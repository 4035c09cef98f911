"""What trials and the controllers that they score expect of each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.faults import Fault
from gym_robust_nav.sim.controller import Controller
from gym_robust_nav.sim.rollout import EPISODE


def new_games(who: Array, episodes: Sequence[int]) -> Array:
    """`EPISODE` [episode, contestant], not yet played."""
    games = np.zeros((len(episodes), len(who)), EPISODE)
    games["who"], games["episode"] = who, np.array(episodes)[:, None]
    return games


@dataclass(frozen=True)
class Condition:
    """How one episode differs from the env as it was given."""

    undisturbed: bool = False
    fault: Fault | None = None  # on top of the env's own


class Contestants(Protocol):
    """A batch of controllers. `who` is an array of indices into it."""

    controller: Controller

    def policy(self, who: Array) -> Any:
        """A `Policy` that runs one in each lane, and learns nothing where `active` is False."""

    def finish(self, episode: int, who: Array, policy: Any) -> None:
        """Take note of what that policy learned in an episode."""


class Trials(Protocol):
    """A fixed list of conditions, each played as one episode."""

    simulated: int  # steps so far

    def begin(self, seeds: Array) -> None:
        """Draw the episodes, from one seed for each condition."""

    def run(self, contestants: Contestants, who: Array, episodes: Sequence[int]) -> Array:
        """`EPISODE` [contestant, episode]."""
