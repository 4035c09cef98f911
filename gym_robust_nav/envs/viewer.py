"""Renders a simulation in the mode that an env was given."""

from collections.abc import Iterable
from typing import Any

from gym_robust_nav.envs.simulation import Simulation

METADATA: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "render_fps": 50}


class Viewer:
    def __init__(self, mode: str | None) -> None:
        self.mode = mode

    def render(self, simulation: Simulation, lanes: Iterable[int]) -> list[Any]:
        """A frame for each lane in "rgb_array" mode, and otherwise None for each."""
        raise NotImplementedError

    def close(self) -> None:
        pass
