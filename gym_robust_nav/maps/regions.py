"""Says which of a grid's separate free regions is the floor."""

import numpy as np

from gym_robust_nav._native import Array

_ALL_ROUND = 0.9  # of the grid's rim: a region that holds this much runs all round the map
_BUILDING = 0.25  # of such a region's area: what it surrounds is a hollow rock if it is smaller


def floor_label(labels: Array, rim: int = 0) -> int:
    """The largest region, unless that is only the margin round a building.

    Regions are numbered from 1. The outer `rim` rows and columns are too near the border to be in
    any of them.
    """
    areas = np.bincount(labels.ravel(), minlength=3)[1:]
    largest, second = (np.argsort(-areas, kind="stable")[:2] + 1).tolist()
    inner = labels[rim : len(labels) - rim, rim : labels.shape[1] - rim]
    edge = np.concatenate([inner[0], inner[-1], inner[:, 0], inner[:, -1]])
    is_margin = (edge == largest).mean() >= _ALL_ROUND
    is_building = areas[second - 1] >= _BUILDING * areas[largest - 1]
    return int(second if is_margin and is_building else largest)
