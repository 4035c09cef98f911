"""What a lidar robot sees and touches, by shapely. Lengths are in metres.

Answers come as brackets, from solids a little fatter and a little thinner than the true ones.
"""

import numpy as np
import shapely

from tests.oracles.geometry import core

TOLERANCE = 2e-4
SPACING = 2e-3  # No point of a body moves farther between two of the poses that are tested.


def solid(world, others=()):
    """All that is solid in a map, with the border and any other geometries."""
    width, height = world.size
    outside = shapely.box(-200, -200, width + 200, height + 200) - shapely.box(0, 0, width, height)
    shapes = map(core, [*world.walls, *world.obstacles])
    parts = [part.buffer(radius, quad_segs=48) if radius else part for part, radius in shapes]
    return shapely.union_all([outside, *parts, *others])


def bodies(robot, poses):
    """The outlines of a robot at some poses [n, (x, y, heading)]."""
    x, y, heading = np.transpose(poses)
    if robot.radius:
        return shapely.buffer(shapely.points(x, y), robot.radius, quad_segs=48)
    corners = robot.length / 2 * np.array([1, -1, -1, 1]) + 0.5j * robot.width * np.array(
        [1, 1, -1, -1]
    )
    points = (x + 1j * y)[:, None] + np.exp(1j * heading)[:, None] * corners
    return shapely.polygons(np.stack([points.real, points.imag], axis=-1))


def beam_angles(beams, fov):
    if fov >= 2 * np.pi:
        return -np.pi + 2 * np.pi * np.arange(beams) / beams
    return fov * (np.arange(beams) / (beams - 1) - 0.5) if beams > 1 else np.zeros(1)


class Lidar:
    def __init__(self, robot, solids):
        self.robot = robot
        self.outlines = []
        for margin in TOLERANCE, -TOLERANCE:
            rings = shapely.get_rings(shapely.get_parts(solids.buffer(margin, quad_segs=2)))
            points, ring = shapely.get_coordinates(rings, return_index=True)
            edges = np.stack([points[:-1], points[1:]], axis=1)[ring[:-1] == ring[1:]]
            self.outlines.append(shapely.STRtree(shapely.linestrings(edges)))

    def ranges(self, pose, angles):
        """The least and the most that each beam can read."""
        robot, (x, y, heading) = self.robot, pose
        origin = np.add((x, y), robot.lidar_offset * np.array([np.cos(heading), np.sin(heading)]))
        directions = np.transpose([np.cos(heading + angles), np.sin(heading + angles)])
        beams = shapely.linestrings([(origin, origin + robot.max_range * d) for d in directions])
        found = np.full((2, len(beams)), robot.max_range)
        for ranges, tree in zip(found, self.outlines, strict=True):
            beam, edge = tree.query(beams, "intersects")
            hits = shapely.intersection(beams[beam], tree.geometries[edge])
            np.fmin.at(ranges, beam, shapely.distance(shapely.Point(origin), hits))
        return found.clip(robot.min_range)


def drive(pose, speed, turn_rate, time, steps):
    """The poses along a move, by the midpoint rule."""
    headings = pose[2] + turn_rate * np.linspace(0, time, steps + 1)
    moves = speed * time / steps * np.exp(0.5j * (headings[:-1] + headings[1:]))
    places = complex(*pose[:2]) + np.cumsum([0, *moves])
    return np.transpose([places.real, places.imag, headings])


def sweep(robot, pose, speed, turn_rate, time):
    farthest = (abs(speed) + abs(turn_rate) * robot.body.radius) * time
    return drive(pose, speed, turn_rate, time, int(farthest / SPACING) + 20)


class Bumper:
    def __init__(self, robot, solids):
        self.robot, radius = robot, robot.radius or 0
        margins = radius + SPACING, radius - 2 * TOLERANCE
        self.solids = [solids.buffer(margin, quad_segs=32) for margin in margins]
        shapely.prepare(self.solids)

    def touches(self, poses):
        """Whether the body meets a solid at any pose, or None if it is too close to call."""
        cores = shapely.points(poses[:, :2]) if self.robot.radius else bodies(self.robot, poses)
        fat, thin = (shapely.intersects(each, cores).any() for each in self.solids)
        return bool(fat) if fat == thin else None


def free_regions(world, radius):
    """The separate regions where the centre of a disc can be, among the walls alone."""
    cores, radii = zip(*map(core, world.walls), strict=True)
    taken = shapely.union_all(shapely.buffer(cores, np.add(radii, radius), quad_segs=16))
    return shapely.get_parts(shapely.box(0, 0, *world.size).buffer(-radius) - taken)


def has_way(regions, start, target):
    return (shapely.contains_xy(regions, *start[:2]) & shapely.contains_xy(regions, *target)).any()
