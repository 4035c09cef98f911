"""Lets a person drive an env that renders into a window."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym

from gym_robust_nav.envs.viewer import load_pygame

KEYS = "Arrow keys or W, A, S, D drive, and Space waits. R starts a new episode, and Esc quits."

_CONTROLS = {"w": "up", "a": "left", "s": "down", "d": "right"}
_LAST_LOOK = 0.8  # The end of an episode stays on the screen for so many seconds.


class Episode(NamedTuple):
    ending: str
    steps: int
    reward: float


def open_window(env: gym.Env[Any, Any], seed: int) -> None:
    """Begin the first episode, or raise if nobody could drive or see it."""
    env.get_wrapper_attr("task").drive({})
    env.reset()
    if load_pygame().display.get_driver() in ("offscreen", "dummy"):
        raise ValueError("there is no display to open a window on")
    env.step(env.action_space.sample())  # The first may compile, and keys would pile up meanwhile.
    env.reset(seed=seed)


def drive(env: gym.Env[Any, Any]) -> Iterator[Episode]:
    """Yields each episode as it ends, until the driver quits. Time passes while a key is down."""
    choose = env.get_wrapper_attr("task").drive
    down: dict[str, int] = {}
    steps, total = 0, 0.0
    while True:
        keys, ending = _read_keys(down), None
        if "escape" in keys or "r" in keys:
            ending = "stopped"
        elif (action := choose(keys)) is None:
            env.render()
        else:
            _, reward, terminated, truncated, info = env.step(action)
            steps, total = steps + 1, total + float(reward)
            ending = "ended" if terminated else "out of time" if truncated else None
            ending = "arrived" if terminated and info.get("is_success") else ending
        if ending:
            yield Episode(ending, steps, total)
            if "escape" in keys:
                return
            for _ in range(0 if "r" in keys else int(_LAST_LOOK * env.metadata["render_fps"])):
                env.render()
            env.reset()
            steps, total = 0, 0.0


def _read_keys(down: dict[str, int]) -> dict[str, int]:
    """The keys that are down or were tapped in this frame, and for how many frames before."""
    pygame, tapped = load_pygame(), {}
    for name in down:
        down[name] += 1
    for event in pygame.event.get():
        if event.type == pygame.QUIT:
            tapped["escape"] = 0
        elif event.type in (pygame.KEYDOWN, pygame.KEYUP):
            name = pygame.key.name(event.key)
            name = _CONTROLS.get(name, name)
            if event.type == pygame.KEYUP:
                down.pop(name, None)
            else:
                tapped[name] = down[name] = 0
    down.pop("r", None)  # It acts once for each press.
    return down | tapped
