"""A network is an array of sub nodes, [node, sub node].

Judgment nodes come first, then processing nodes, and last the start node, which only points.
"""

from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from trainers.fitness import Interface

SUB_NODE = np.dtype(
    [
        ("value", "f4"),  # a judgment's threshold, or what a processing node sets its action to
        ("q", "f4"),
        ("channel", "u4"),  # the sensor that it reads, or the action that it sets
        ("next", "u2"),  # the node that follows; in a judgment, when the sensor reaches `value`
        ("otherwise", "u2"),
    ]
)
START = -1


class Sarsa(NamedTuple):
    alpha: float
    gamma: float
    epsilon: float
    rewarded: bool = True  # False hides every reward from it, which only training does


def check_networks(networks: Array, judgments: int, ports: Interface) -> None:
    """Raise unless kernels can run each of these networks safely."""
    nodes = networks.shape[1] - 1
    if max(networks["next"].max(), networks["otherwise"].max()) >= nodes:
        raise ValueError(f"a sub node leads to a node that is not among the {nodes}")
    if (networks["channel"][:, :judgments].astype(int) >= ports.sensors).any():
        raise ValueError(f"a judgment reads a sensor that is not among the {ports.sensors}")
    if not ports.idle or (networks["channel"][:, judgments:] >= len(ports.idle)).any():
        raise ValueError(f"a node sets an action that is not among the {len(ports.idle)}")
    if not (np.abs(ports.idle) <= np.finfo(np.float32).max).all():
        raise ValueError("an idle action is not finite")
    if not (np.isfinite(networks["value"]).all() and np.isfinite(networks["q"]).all()):
        raise ValueError("a sub node holds a value that is not finite")
