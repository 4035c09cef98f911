"""Mirrored networks: each odd unit is the even one before it, with left and right swapped.

Whatever such a Khepera can do with a wall on its right, it can do with one on its left. So when a
sensor on one side fails, it need only turn round. There are also half as many weights to find.
"""

import numpy as np

from gym_robust_nav._native import Array
from trainers.khepera import OPPOSITE_SENSOR
from trainers.neural.network import Network


def shared_genes(network: Network) -> Array:
    """For each parameter, the index of the gene that it shares with its mirror image."""
    own = np.arange(network.size)
    (weights, biases), (wheel_weights, wheel_biases) = network.layers(own)
    twins, features = np.arange(len(biases)) ^ 1, network.inputs.size
    opposite = np.arange(features).reshape(-1, len(OPPOSITE_SENSOR))[:, OPPOSITE_SENSOR]
    sources = np.append(opposite, features + twins)[: weights.shape[1]]
    parts = (
        weights[twins][:, sources],
        biases[twins],
        wheel_weights[::-1, twins],
        wheel_biases[::-1],
    )
    images = np.concatenate(parts, axis=None)
    return np.unique(np.minimum(own, images), return_inverse=True)[1]
