"""Remembers what a reset is about to overwrite, so that one that fails changes nothing."""

from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.faults.injector import Injector
from gym_robust_nav.geometry.capsules import FAR
from gym_robust_nav.geometry.scene import FIRST_ENV, HOME
from gym_robust_nav.sim.assembly import Arrays
from gym_robust_nav.sim.scenario import Scenario


class Snapshot:
    def __init__(
        self, arrays: Arrays, scenarios: list[Scenario], injector: Injector, envs: Array
    ) -> None:
        whole = [arrays.envs, arrays.robots, *injector.arrays]
        whole += [arrays.sensors.groups] if arrays.sensors else []
        # As bytes, records are copied much faster.
        parts: list[tuple[Array, Any]] = [(each.reshape(-1).view(np.uint8), ...) for each in whole]
        parts.append((arrays.trails, np.s_[:, :1]))
        varied = arrays.envs[envs][arrays.envs["variant"][envs] != HOME]
        for which in {*varied["map"].tolist()}:
            rows = varied["variant"][varied["map"] == which]
            if scenarios[which].task.layout is None:  # Each env also has its undisturbed layout.
                rows = np.append(rows, rows + len(arrays.envs))
            offsets, slabs, shapes = scenarios[which].variants
            tables = offsets, slabs, *(shapes or ())
            parts += [(table, rows) for table in tables if len(table) > FIRST_ENV]
        self._robots = arrays.robots
        self._saved = [(array, part, array[part].copy()) for array, part in parts]

    def restore(self) -> None:
        for array, part, before in self._saved:
            array[part] = before
        # The neighbour lists were not saved, so each robot must make its own again.
        self._robots["list_x"], self._robots["list_blocks"] = FAR, 0
