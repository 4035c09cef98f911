"""Mirrored networks: each odd node is the even one before it, with left and right swapped.

Whatever such a network can do with a wall on its right, it can do with one on its left. So when a
sensor on one side dies, a connection into the other half lets the robot turn round and carry on.
Only the even nodes are genes. The start node is one of them.
"""

import numpy as np

from gym_robust_nav._native import Array
from trainers.gnp.genome import START
from trainers.khepera import OPPOSITE_SENSOR


def fold(networks: Array) -> Array:
    return networks.take(range(0, networks.shape[1], 2), axis=1)


def unfold(halves: Array, judgments: int) -> Array:
    """`judgments` counts those of a whole network."""
    networks = halves.take(np.arange(2 * halves.shape[1] - 1) // 2, axis=1)
    judging, acting = networks[:, 1:judgments:2], networks[:, judgments + 1 : START : 2]
    judging["channel"] = OPPOSITE_SENSOR[judging["channel"]]
    acting["channel"] ^= 1  # the other wheel
    for connection in "next", "otherwise":
        networks[connection][:, 1::2] ^= 1
    return networks
