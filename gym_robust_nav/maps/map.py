"""The `Map` that users meet: a `BaseMap` that can be loaded, saved and drawn."""

import os
from collections.abc import Collection, Mapping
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
    says where the map lies in the real world, if it does. No start or target is drawn in the
    `outskirts`, a band of that width inside the border.
    """

    @staticmethod
    def load(
        path: str | os.PathLike[str],
        scale: float | None = None,
        *,
        movable: bool = True,
        margin: float | None = None,
        skip: Collection[str] = (),
    ) -> "Map":
        """Read JSON, ROS YAML, an image (dark is wall), a MovingAI grid or a Gazebo world.

        `scale` is units a pixel, cell or metre, by default 1. A grid's small, free-standing shapes
        and a world's loose ones become obstacles, unless `movable` is false. A world's border lies
        `margin` metres beyond its shapes, and the models named in `skip` are left out.
        """
        return Map.copy_of(load_map(path, scale, None, movable, margin, skip)[0])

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

    def picture(self, *, in_frame: bool = False) -> "Image":
        """A Pillow image: call its `save` or `show`. `in_frame` labels it in real-world metres."""
        from gym_robust_nav.maps.picture import draw_map  # Pillow is slow to import

        return draw_map(self, in_frame=in_frame)
