"""What trials and the controllers that they score expect of each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from gym_robust_nav.faults import Fault
from gym_robust_nav._native import Array
from gym_robust_nav.sim.replaying import Replay

# One contestant in one episode, and how it went.
GAME = np.dtype(
    [
        ("who", "i8"),
        ("episode", "i8"),
        ("lane", "i8"),  # that holds the episode's start, in compiled trials
        ("score", "f8"),  # the return, or for GP that less a constant: more is better
        ("steps", "i8"),
        ("simulated", "i8"),  # the steps that were really run, and not skipped as a cycle
        ("success", "?"),
    ],
    align=True,
)


def new_games(who: Array, episodes: Sequence[int]) -> Array:
    """`GAME` [episode, contestant], not yet played."""
    games = np.zeros((len(episodes), len(who)), GAME)
    games["who"], games["episode"] = who, np.array(episodes)[:, None]
    return games


@dataclass(frozen=True)
class Condition:
    """How one episode differs from the env as it was given."""

    undisturbed: bool = False
    fault: Fault | None = None  # on top of the env's own


class Contestants(Protocol):
    """A batch of controllers. `who` is an array of indices into it."""

    def roll_out(self, replay: Replay, games: Array) -> None:
        """Play the games that no other thread takes, and fill in how they went."""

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
        """`GAME` [contestant, episode]."""
