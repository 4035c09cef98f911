"""Shortest paths the slow, obvious way: shapely's buffers, a visibility graph, and Dijkstra."""

import math

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra

from gym_robust_nav.maps import Disc

SEGMENTS = 6  # in a quarter circle


def bounds(world, radius):
    """The true length lies between those for polygons inside and outside the true circles."""
    # shapely may stretch an arc's segments by half, to fit a whole number of them.
    outside = 1 / math.cos(1.5 * math.pi / 4 / SEGMENTS)
    return _length(world, radius - 0.01, 1), _length(world, radius, outside)


def _length(world, radius, growth):
    free = shapely.box(radius, radius, world.size[0] - radius, world.size[1] - radius)
    for shape in *world.walls, *world.obstacles:
        if isinstance(shape, Disc):
            core, reach = shapely.Point(shape.centre), shape.radius + radius
        else:
            core, reach = shapely.Polygon(shape.points, shape.holes), radius
        free -= core.buffer(reach * growth, quad_segs=SEGMENTS)
    points = np.concatenate([[world.start[:2], world.target], shapely.get_coordinates(free)])
    roomy = free.buffer(1e-6, join_style="mitre")
    shapely.prepare(roomy)
    i, j = np.triu_indices(len(points), 1)
    lines = shapely.linestrings(np.stack([points[i], points[j]], axis=1))
    graph = np.zeros((len(points), len(points)))
    graph[i, j] = shapely.length(lines) * shapely.covers(roomy, lines)
    return dijkstra(graph, directed=False, indices=0)[1]
