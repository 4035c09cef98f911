"""Renders a simulation in the mode that an env was given."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from gym_robust_nav._native import Array
from gym_robust_nav.settings import unknown_name
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.task import Task

if TYPE_CHECKING:
    from gym_robust_nav.rendering import Painter

METADATA: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "render_fps": 50}


def metadata_of(task: Task) -> dict[str, Any]:
    return METADATA | {"render_fps": task.render_fps()}


class Viewer:
    """It loads and draws nothing before the first `render`."""

    def __init__(self, mode: str | None) -> None:
        if mode is not None and mode not in METADATA["render_modes"]:
            raise ValueError(unknown_name("render_mode", mode, METADATA["render_modes"]))
        self.mode = mode
        self._painter: Painter | None = None
        self._clock: Any = None  # It is there while a window is open.

    def render(self, simulation: Simulation, envs: Iterable[int]) -> list[Any]:
        """A frame for each env in "rgb_array" mode, and otherwise None for each.

        In "human" mode, the window shows the first of the envs.
        """
        envs = list(envs)
        if self.mode == "rgb_array":
            return [self._frame(simulation, env) for env in envs]
        if self.mode == "human":
            self._show(self._frame(simulation, envs[0]), simulation.task)
        return [None] * len(envs)

    def close(self) -> None:
        if self._clock is not None:
            load_pygame().display.quit()
        self._painter = self._clock = None

    def _frame(self, simulation: Simulation, env: int) -> Array:
        from gym_robust_nav.rendering import Painter

        if not simulation.started:
            raise gym.error.ResetNeeded("Cannot call env.render() before calling env.reset()")
        self._painter = self._painter or Painter([each.map for each in simulation.scenarios])
        return self._painter.frame(simulation, env)

    def _show(self, frame: Array, task: Task) -> None:
        pygame = load_pygame()
        size = frame.shape[1], frame.shape[0]
        window = pygame.display.get_surface()  # pygame has one, which all envs share.
        if window is None or window.get_size() != size:
            pygame.display.init()
            pygame.display.set_caption(task.env_id)
            window = pygame.display.set_mode(size)
        self._clock = self._clock or pygame.time.Clock()
        window.blit(pygame.image.frombuffer(frame.data, size, "RGB"), (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(task.render_fps())

    def __reduce__(self) -> tuple[Any, ...]:
        return Viewer, (self.mode,)


def load_pygame() -> Any:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        import pygame
    except ImportError:
        raise ValueError(
            'a window (render_mode="human") needs the extra "play": pip install pygame-ce'
        ) from None
    return pygame
