"""A map's geometry, by shapely.

Grazing rays and tight gaps are ill-conditioned, so answers come as brackets: one from solids a
little fatter than the true ones, and one from solids a little thinner.
"""

import functools
import math

import numpy as np
import shapely

from gym_robust_nav.maps import Disc

TOLERANCE = 0.01


def core(shape):
    """A shape as a shapely geometry and a radius around it, so that discs stay exact."""
    if isinstance(shape, Disc):
        return shapely.Point(shape.centre), shape.radius
    return shapely.Polygon(shape.points, shape.holes), 0.0


class Solids:
    """The border, the walls and the obstacles of a map."""

    def __init__(self, world):
        width, height = world.size
        self.floor = shapely.box(0, 0, width, height)
        border = shapely.box(-500, -500, width + 500, height + 500).difference(self.floor)
        parts = [(border, 0.0), *map(core, [*world.walls, *world.obstacles])]
        self.cores, self.radii = map(np.array, zip(*parts, strict=True))
        self.grown = functools.cache(self._grown)

    def _grown(self, index, margin):
        return self.cores[index].buffer(self.radii[index] + margin, quad_segs=96)

    def distances(self, geometry):
        return shapely.distance(self.cores, geometry) - self.radii

    def distance(self, x, y):
        """From a point to the nearest solid: 0 or less inside one."""
        return self.distances(shapely.Point(x, y)).min()

    def ray(self, x, y, angle, length, girth=0.0):
        """The least and the most that a disc of radius `girth` can travel, up to `length`."""
        origin = shapely.Point(x, y)
        line = shapely.LineString(
            [(x, y), (x + length * math.cos(angle), y + length * math.sin(angle))]
        )
        near = np.flatnonzero(self.distances(line) <= girth + TOLERANCE).tolist()

        def travel(margin):
            hits = [line.intersection(self.grown(index, margin)) for index in near]
            return min([length, *(origin.distance(hit) for hit in hits if not hit.is_empty)])

        return travel(girth + TOLERANCE), travel(girth - TOLERANCE)

    def away_from_nearest(self, x, y):
        """The direction, in radians, from the nearest solid to a point."""
        point = shapely.Point(x, y)
        nearest = self.cores[self.distances(point).argmin()]
        from_x, from_y = shapely.shortest_line(nearest, point).coords[0]
        return math.atan2(y - from_y, x - from_x)

    def joined(self, start, target, radius):
        """Whether a disc can travel between two points, or None if it is too close to call."""
        fat, thin = (self._joined(start, target, radius + slack) for slack in (0.1, -0.1))
        return fat if fat == thin else None

    def _joined(self, start, target, radius):
        taken = shapely.union_all(shapely.buffer(self.cores, self.radii + radius, quad_segs=16))
        rooms = shapely.get_parts(self.floor.difference(taken))
        return bool(
            (shapely.contains_xy(rooms, *start) & shapely.contains_xy(rooms, *target)).any()
        )
