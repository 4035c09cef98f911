"""Turns the actions that users give into the arrays that kernels take."""

from typing import Any

import numpy as np
from gymnasium import spaces

from gym_robust_nav._native import Array
from gym_robust_nav._native.memory import aligned_zeros
from gym_robust_nav._native.records import BATCH, padded
from gym_robust_nav.faults.injector import channels_of
from gym_robust_nav.sim.state import Commands

_LARGEST = np.finfo(np.float32).max


class ActionFormat:
    """A batch of actions is int64 [robot] for a `Discrete` space, and float32 [robot, number]."""

    def __init__(self, space: Any, robots: int) -> None:
        self._channels, self.shape = channels_of(space), (robots, *(space.shape or ()))
        if isinstance(space, spaces.Discrete):
            self.dtype: Any = np.dtype(np.int64)
            self.valid: tuple[Any, Any] = int(space.start), int(space.start + space.n - 1)
            self.rule = "a whole number from {} to {}".format(*self.valid)
        elif isinstance(space, spaces.Box) and len(space.shape) == 1:
            self.dtype, self.valid = np.dtype(np.float32), (-_LARGEST, _LARGEST)
            self.rule = f"{space.shape[0]} finite numbers"
        else:
            raise ValueError(f"a task's actions must be Discrete or a flat Box, not {space}")

    def new_batch(self) -> Array:
        return aligned_zeros(self.shape, self.dtype)

    def new_commands(self) -> Commands:
        low, high = (np.tile(bound, BATCH).astype(np.float32) for bound in self._channels[:2])
        width = len(self._channels.low)
        like = (np.float32(0),) * width if len(self.shape) > 1 else 0
        return Commands(like, low, high, aligned_zeros((padded(self.shape[0]), width), np.float32))

    def convert(self, given: Any) -> Array:
        """A batch of the right type and shape, in which an invalid action is still invalid."""
        actions: Array = given
        if type(given) is not np.ndarray or given.dtype != self.dtype:
            try:
                actions = self.cast(given)
            except (TypeError, ValueError, OverflowError) as error:
                raise ValueError(f"each action must be {self.rule}: {error}") from None
        if actions.shape != self.shape:
            raise ValueError(f"actions must have the shape {self.shape}, not {actions.shape}")
        return actions if actions.flags.carray else actions.copy()

    def cast(self, given: Any) -> Array:
        actions, (least, most) = np.asarray(given), self.valid
        if actions.dtype.kind not in "iubf":
            raise ValueError("not a number")
        if actions.dtype.kind == "f" and self.dtype.kind == "i":
            actions = np.where(np.isin(actions, range(least, most + 1)), actions, least - 1)
        elif actions.dtype == np.float64:  # A finite number must stay finite.
            actions = np.where(np.isinf(actions), actions, actions.clip(least, most))
        return actions.astype(self.dtype, order="C")

    def inlet(self, actions: Array) -> tuple[Any, list[Any]]:
        """A batch's memory, and each robot's place in it. Writing there is quicker than NumPy."""
        width, robots = actions[0].size, range(len(actions))
        places = [slice(i * width, (i + 1) * width) if actions.ndim > 1 else i for i in robots]
        return actions.reshape(-1).data, places

    def write(self, numbers: Any, place: Any, action: Any) -> None:
        """Put one action of any type into an inlet."""
        match action.tolist() if type(action) is np.ndarray else action:
            # Two plain floats are common, and NumPy is slow to check them.
            case [float(a), float(b)] if self.shape[1:] == (2,) and abs(a) + abs(b) < 1e30:
                numbers[place.start], numbers[place.start + 1] = a, b
                return
        try:
            converted = self.cast(action)
        except (TypeError, ValueError, OverflowError):
            raise self.refusal(action) from None
        if converted.shape != self.shape[1:]:
            raise self.refusal(action)
        numbers[place] = converted if converted.ndim else int(converted)

    def refusal(self, action: Any) -> ValueError:
        return ValueError(f"action must be {self.rule}, not {action!r}")

    def is_valid(self, action: Any) -> bool:
        try:
            return self.first_invalid(self.convert([action] * self.shape[0])) is None
        except ValueError:
            return False

    def first_invalid(self, actions: Array) -> int | None:
        valid = (self.valid[0] <= actions) & (actions <= self.valid[1])
        return None if valid.all() else int(valid.reshape(len(actions), -1).all(axis=1).argmin())
