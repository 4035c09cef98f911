"""A neural network as plain data."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import gymnasium as gym
import msgspec
import numpy as np
import numpy.typing as npt

from gym_robust_nav._native import Array
from gym_robust_nav.settings import whole_number
from gym_robust_nav.sim.controller import Controller
from trainers.c_source import CSource
from trainers.fitness import Interface
from trainers.neural.controller import network_controller
from trainers.neural.dead_beams import Lidar
from trainers.neural.inputs import Inputs
from trainers.neural.to_c import network_source
from trainers.trainer import Individual

MAX_LAYERS, MAX_UNITS = 8, 1_024
MAX_STUCK_STEPS = 1_000_000
_LARGEST = float(np.finfo(np.float32).max)  # JSON has no infinity.
_UNSET = np.zeros(0)  # It stands for parameters that are all 0.


class _Stored(msgspec.Struct, forbid_unknown_fields=True):
    inputs: Inputs
    hidden: tuple[int, ...]
    recurrent: bool
    low: tuple[float, ...]
    high: tuple[float, ...]
    discrete: bool
    sampling: bool
    parameters: bytes  # These are little-endian float32, which JSON holds in base64.
    stuck_after: int = 0
    stuck_tolerance: float = 0.0
    lidar: Lidar | None = None


@dataclass(frozen=True, eq=False)
class Network(Individual):
    """Features go through tanh layers, and then a linear one.

    Its outputs are the action, clipped to `low` and `high`. For a `Discrete` action there is one
    output for each choice from `low[0]` to `high[0]`, and the largest wins.
    """

    inputs: Inputs
    hidden: tuple[int, ...]  # Each hidden layer has so many units.
    recurrent: bool  # The first hidden layer reads its own last values, after the features.
    low: tuple[float, ...]
    high: tuple[float, ...]
    discrete: bool
    sampling: bool  # A `Discrete` action is drawn from the softmax of the outputs.
    parameters: Array  # float32: for each layer, its weights [unit, input] and then its biases
    # Unless this is 0, a value of the observation reads 0 once it is steady for so many steps.
    stuck_after: int = 0
    # A steady value varies by this at most. Unless this is 0, the value may be a sensor's bias, so
    # it is subtracted from then on, until a lower or another steady value takes its place.
    stuck_tolerance: float = 0.0
    # With this, beams that then read 0 are filled in, and the other values stay as they were given.
    lidar: Lidar | None = None

    def __post_init__(self) -> None:
        if len(self.hidden) > MAX_LAYERS or not all(1 <= n <= MAX_UNITS for n in self.hidden):
            raise ValueError(f"hidden must list at most {MAX_LAYERS} layers of 1 to {MAX_UNITS:,}")
        if self.recurrent and not self.hidden:
            raise ValueError("a recurrent network needs a hidden layer")
        if not 0 < len(self.low) == len(self.high) or not all(
            -_LARGEST <= low <= high <= _LARGEST
            for low, high in zip(self.low, self.high, strict=True)
        ):
            raise ValueError("low and high must be the finite bounds of each number of an action")
        if self.discrete and (len(self.low) > 1 or self.low[0] % 1 or self.high[0] % 1):
            raise ValueError("a Discrete action has one low and one high, both whole numbers")
        whole_number("stuck_after", self.stuck_after, 0, MAX_STUCK_STEPS)
        if not 0 <= self.stuck_tolerance <= _LARGEST:
            raise ValueError("stuck_tolerance must be finite, and 0 or more")
        if self.lidar and not 0 < self.lidar.beams <= len(self.inputs.scale) - 2:
            raise ValueError("a lidar needs an input for each beam, and two more for the speeds")
        if self.parameters is not _UNSET:
            vars(self)["parameters"] = self._checked([self.parameters])[0]
        else:
            vars(self)["parameters"] = np.zeros(self.size, np.float32)

    @classmethod
    def for_spaces(
        cls,
        observation_space: Any,
        action_space: Any,
        hidden: Sequence[int] = (8,),
        recurrent: bool = False,
        inputs: Inputs | None = None,
        sampling: bool = False,
    ) -> Self:
        """One whose parameters are all 0. By default its inputs are `Inputs.for_space`."""
        if not _is_flat_box(observation_space):
            raise ValueError(f"a network needs a flat Box observation, not {observation_space}")
        if discrete := isinstance(action_space, gym.spaces.Discrete):
            bounds = [[action_space.start], [action_space.start + action_space.n - 1]]
        elif _is_flat_box(action_space):
            bounds = [action_space.low, action_space.high]
        else:
            raise ValueError(f"a network needs Discrete actions or a flat Box, not {action_space}")
        low, high = map(tuple, np.array(bounds, float).clip(-_LARGEST, _LARGEST).tolist())
        inputs = inputs or Inputs.for_space(observation_space)
        return cls(inputs, tuple(hidden), recurrent, low, high, discrete, sampling, _UNSET)

    @property
    def interface(self) -> Interface:
        idle = tuple(np.clip(0, self.low, self.high).tolist())
        return Interface(len(self.inputs.scale), idle, self.discrete)

    @property
    def choices(self) -> int:
        """How many a `Discrete` action has, or else 0."""
        return int(self.high[0] - self.low[0]) + 1 if self.discrete else 0

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Each layer's (units, inputs)."""
        first = self.inputs.size + (self.hidden[0] if self.recurrent else 0)
        widths = itertools.pairwise([first, *self.hidden, self.choices or len(self.low)])
        return [(units, inputs) for inputs, units in widths]

    @property
    def size(self) -> int:
        """How many parameters it has."""
        return sum(units * (inputs + 1) for units, inputs in self.shapes)

    def with_parameters(self, parameters: npt.ArrayLike) -> Self:
        """The order is that of torch's `parameters_to_vector`, over `Linear` layers."""
        return dataclasses.replace(self, parameters=np.asarray(parameters))

    def layers(self, parameters: Array | None = None) -> list[tuple[Array, Array]]:
        """Views of each layer's weights and biases, in its own parameters or in [..., size]."""
        rest, layers = self.parameters if parameters is None else parameters, []
        for units, inputs in self.shapes:
            weights, biases, rest = np.split(rest, [units * inputs, units * (inputs + 1)], axis=-1)
            layers.append((weights.reshape(*rest.shape[:-1], units, inputs), biases))
        return layers

    def controller(self, parameters: npt.ArrayLike | None = None) -> Controller:
        """Of itself, or of networks like it that have the parameters [network, size]."""
        layers = self.layers(self._checked([self.parameters] if parameters is None else parameters))
        bounds = self.low, self.high
        stuck = self.stuck_after, self.stuck_tolerance
        return network_controller(
            self.inputs, layers, bounds, self.choices, self.sampling, *stuck, self.lidar
        )

    def policy(self, learning: bool = True, exploring: bool | None = None) -> Any:
        """`exploring` overrides `sampling`."""
        return self.interface.policy(self._exploring(exploring).controller())

    def c_source(self, learning: bool = True, exploring: bool | None = None) -> CSource:
        return network_source(self._exploring(exploring))

    def onnx_model(self, exploring: bool | None = None) -> Any:
        from trainers.neural.to_onnx import network_model

        return network_model(self._exploring(exploring))

    def to_dict(self) -> dict[str, Any]:
        stored = vars(self) | {"parameters": self.parameters.astype("<f4").tobytes()}
        return msgspec.json.decode(msgspec.json.encode(stored), type=dict[str, Any])

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        stored = msgspec.structs.asdict(msgspec.convert(data, _Stored))
        stored["parameters"] = np.frombuffer(stored["parameters"], "<f4")
        return cls(**stored)

    def text(self) -> str:
        inputs, (first, end) = self.inputs, self.inputs.inverse
        lines = [f"a network of {self.size:,} parameters", f"{len(inputs.scale)} inputs"]
        if first < end:
            lines[-1] += (
                f", of which {first} to {end - 1} become 1 / (x + {inputs.inverse_shift:g})"
            )
        if self.stuck_after:
            what = "beam" if self.lidar else "value"
            lines.append(f"a {what} that is steady for {self.stuck_after} steps reads 0")
            if self.stuck_tolerance:
                lines[-1] += f", and is its zero from then on (to within {self.stuck_tolerance:g})"
        if self.lidar:
            lines.append("a beam that reads 0 is filled in from earlier scans and its neighbours")
        lines += [f"their running means, with the decay {decay:g}" for decay in inputs.decays]
        for layer, units in enumerate(self.hidden):
            lines.append(f"{units} {'recurrent ' * (self.recurrent and not layer)}tanh units")
        use = "softmax is sampled" if self.sampling else "largest is the action"
        outputs = f"whose {use}" if self.discrete else "clipped to the action's bounds"
        return "\n".join([*lines, f"{self.shapes[-1][0]} outputs, {outputs}"])

    def _exploring(self, exploring: bool | None) -> Self:
        return self if exploring is None else dataclasses.replace(self, sampling=exploring)

    def _checked(self, parameters: npt.ArrayLike) -> Array:
        """Compiled code checks no index."""
        rows = np.asarray(parameters, float)
        if rows.shape[1:] != (self.size,):
            raise ValueError(
                f"each network needs a row of {self.size:,} parameters, not the shape {rows.shape}"
            )
        if not (np.abs(rows) <= _LARGEST).all():
            raise ValueError("a network's parameters must be finite")
        return rows.astype(np.float32)


def _is_flat_box(space: Any) -> bool:
    return isinstance(space, gym.spaces.Box) and len(space.shape) == 1
