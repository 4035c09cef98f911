"""Turns observations into a network's features: scaled inputs, and their running means."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gym_robust_nav._native import Array

UNBOUNDED = 1e6  # A space's bound that is larger than this says nothing about its values.
MAX_DECAYS = 8
TINY = np.float32(1e-20)  # A smaller lag is 0, because denormal numbers are slow.


@dataclass(frozen=True)
class Inputs:
    """An input is `(x - offset) * scale`, where x is a value of the observation.

    For the values in `range(*inverse)`, x is first replaced by `1 / (max(x, 0) + inverse_shift)`,
    which makes a near obstacle stand out among ranges. The features are the inputs, followed by
    their running means for each of `decays`. A mean starts at the episode's first input.
    """

    offset: tuple[float, ...]
    scale: tuple[float, ...]
    inverse: tuple[int, int] = (0, 0)
    inverse_shift: float = 0.1
    decays: tuple[float, ...] = ()  # Each step keeps this share of a mean.

    def __post_init__(self) -> None:
        for name in "offset", "scale", "decays":
            vars(self)[name] = tuple(map(float, getattr(self, name)))
        if len(self.offset) != len(self.scale):
            raise ValueError("offset and scale must each have one number for each input")
        if not (np.abs([*self.offset, *self.scale]) < 1e30).all():
            raise ValueError("offset and scale must be finite")
        if not 0 <= self.inverse[0] <= self.inverse[1] <= len(self.scale):
            raise ValueError(f"inverse must be (first, end) among the {len(self.scale)} inputs")
        if not 1e-6 <= self.inverse_shift <= 1e6:
            raise ValueError("inverse_shift must be from 1e-6 to 1e6")
        if len(self.decays) > MAX_DECAYS or not all(0 <= decay <= 1 for decay in self.decays):
            raise ValueError(f"decays must be at most {MAX_DECAYS} numbers from 0 to 1")

    @classmethod
    def for_space(
        cls,
        space: Any,
        inverse: tuple[int, int] = (0, 0),
        inverse_shift: float = 0.1,
        decays: tuple[float, ...] = (),
    ) -> Self:
        """Scale each value of a `Box` so that its largest size is 1, if it has bounds."""
        bounds = np.array([space.low, space.high], float)
        bounds[:, slice(*inverse)] = 1 / (bounds[:, slice(*inverse)].clip(0) + inverse_shift)
        largest = np.abs(bounds).max(axis=0)
        largest[(largest == 0) | (largest > UNBOUNDED)] = 1
        return cls((0.0,) * len(largest), tuple(1 / largest), inverse, inverse_shift, decays)

    @property
    def size(self) -> int:
        """How many features there are."""
        return len(self.scale) * (1 + len(self.decays))

    def features(self, observations: Array, previous: Array | None = None) -> Array:
        """float32 [env, feature], given the last step's features, or None as episodes begin."""
        inputs = np.array(observations, np.float32)
        ranges = inputs[:, slice(*self.inverse)]
        ranges[:] = 1 / (np.maximum(ranges, 0) + np.float32(self.inverse_shift))
        inputs = (inputs - np.array(self.offset, np.float32)) * np.array(self.scale, np.float32)
        features = np.repeat(inputs[:, None], 1 + len(self.decays), axis=1)
        if previous is not None:
            lags = previous.reshape(features.shape)[:, 1:] - features[:, 1:]
            lags *= np.array(self.decays, np.float32)[:, None]
            features[:, 1:] += np.where(np.abs(lags) > TINY, lags, 0)
        return features.reshape(len(inputs), self.size)
