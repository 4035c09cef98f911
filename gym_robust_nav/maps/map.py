"""The `Map` that users meet: a `BaseMap` that can be loaded, saved and drawn."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from gym_robust_nav.maps.base import BaseMap
from gym_robust_nav.maps.files import load_map, save_map
from gym_robust_nav.maps.formats.schema import map_from_data, map_to_data

if TYPE_CHECKING:
    from PIL.Image import Image


class Map(BaseMap):
    """An arena from (0, 0) to `size`, with y up, inside a border.

    `walls` are fixed, and `obstacles` move when the world is disturbed. `start` is (x, y) or
    (x, y, heading in radians). An env chooses a start or a target that the map lacks. `frame`
    says where the map lies in the real world, if it does.
    """

    @staticmethod
    def load(
        path: str | os.PathLike[str], scale: float | None = None, *, movable: bool = True
    ) -> "Map":
        """Read JSON, ROS map_server YAML, an image (dark is wall) or a MovingAI `.map` file.

        `scale` is units a pixel or cell, by default 1. A grid's small, free-standing shapes become
        obstacles, unless `movable` is false.
        """
        return Map.copy_of(load_map(path, scale, movable=movable)[0])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON, with a line for each shape. A failure leaves any earlier file as it was."""
        save_map(self, path)

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> "Map":
        """The map that `to_dict` described."""
        return Map.copy_of(map_from_data(data))

    def to_dict(self) -> dict[str, Any]:
        """Versioned JSON data. `map=` takes it as it is."""
        return map_to_data(self)

    def picture(self) -> "Image":
        """A Pillow image: call its `save` or `show`."""
        from gym_robust_nav.maps.picture import draw_map  # Pillow is slow to import

        return draw_map(self)
