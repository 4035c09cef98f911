"""The generated worlds. Each episode has a new one, with a way from the start to the target."""

import math

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import Array, Record, inline, int64, uint64
from gym_robust_nav._native.memory import on_stack
from gym_robust_nav.geometry.world import World, add_box, add_disc, gap, is_inside_solid
from gym_robust_nav.maps import Disc, Frame, Map

GIVEN, ROOMS, THICKET = range(3)
WORLDS = {"rooms": ROOMS, "thicket": THICKET}

_ROOMS_SIZE = 10.0, 8.0
_ROOMS_RADIUS = 0.32  # For a robot with a larger radius, the building grows in proportion.
_WALL = 0.1
_FURNITURE_TRIED = 48

# A thicket has the lattice and the coordinates of the BARN benchmark's worlds.
_CELL, _POST = 0.15, 0.075
_COLUMNS, _ROWS, _CLUTTERED = 30, 64, 30
_MARGIN = 6.0  # Open ground lies round it, so the border is out of sight.
_FIRST_CLUTTER = _MARGIN + (_ROWS - _CLUTTERED) * _CELL
_LAST_CLUTTER = _MARGIN + _ROWS * _CELL
MOST_SHAPES = {GIVEN: 0, ROOMS: 4 * (14 + _FURNITURE_TRIED), THICKET: _COLUMNS * _CLUTTERED}

_SIDE = _CLUTTERED + 2  # The automaton's grid has a ring of cells that never change.
_new_cells = on_stack((_SIDE * _SIDE,), np.uint8)
_new_rows = on_stack((2 * _SIDE,), np.int64)


def bare_map(world: int, radius: float) -> Map:
    """What all the worlds of one kind share."""
    if world == ROOMS:
        scale = max(1, radius / _ROOMS_RADIUS)
        return Map((scale * _ROOMS_SIZE[0], scale * _ROOMS_SIZE[1]))
    cells = [(column, 0) for column in range(1, _COLUMNS - 1)]
    cells += [(column, row) for column in (0, _COLUMNS - 1) for row in range(_ROWS)]
    posts = [Disc(_MARGIN + _CELL * np.add(cell, 0.5), _POST) for cell in cells]
    size = _COLUMNS * _CELL + 2 * _MARGIN, _LAST_CLUTTER + 4 + _MARGIN
    frame = Frame(1.0, (-_COLUMNS * _CELL - _MARGIN, -_MARGIN, 0.0))
    return Map(size, posts, frame=frame, outskirts=_MARGIN - 0.5)


def check_thicket_ends(arena: Map) -> None:
    for name, place in ("start", arena.start), ("target", arena.target):
        if place and _FIRST_CLUTTER < place[1] < _LAST_CLUTTER:
            raise ValueError(
                f"the {name} is among the thicket's posts, which differ in each episode: "
                f"give y under {_FIRST_CLUTTER - _MARGIN:g} m or over {_LAST_CLUTTER - _MARGIN:g} m"
            )


def is_on_course(world: World, x: float, y: float) -> bool:
    """Whether a point lies between the lines of a thicket's side walls, and past its back wall."""
    return bool(
        _MARGIN < x < world.scene.width - _MARGIN and _MARGIN < y < world.scene.height - _MARGIN
    )


def add_rooms(world: World, key: rng.Key) -> None:
    """Up to six rooms with doors, and furniture that the robot can pass on every side."""
    width, height, radius = world.scene.width, world.scene.height, world.scene.radius
    door = max(0.8, 2 * radius + 0.3)
    first, second = width * _between(key, 0, 0.25, 0.42), width * _between(key, 1, 0.58, 0.75)
    for i, x in enumerate((first, second)):
        _add_wall(world, x, 0.0, height, math.pi / 2, door, rng.draw(key, 2 + i))
    for i, (left, right) in enumerate(((0.0, first), (first, second), (second, width))):
        # A wall across the building must not end in a door of the walls that it meets.
        y = height * _between(key, 4 + i, 0.35, 0.65)
        if _meets_wall(world, left, y) and _meets_wall(world, right, y):
            _add_wall(world, left, y, right - left, 0.0, door, rng.draw(key, 7 + i))
    passage = radius + max(0.1, 0.3 * radius)
    for i in range(rng.between(rng.draw(key, 10), _FURNITURE_TRIED // 3, _FURNITURE_TRIED)):
        own = rng.draw(key, 11 + i)
        x, y = width * _between(own, 0, 0.0, 1.0), height * _between(own, 1, 0.0, 1.0)
        is_post = _between(own, 2, 0.0, 1.0) < 0.5
        length, depth = _between(own, 3, 0.2, 1.2), _between(own, 4, 0.2, 0.7)
        size = _between(own, 5, 0.03, 0.25) if is_post else math.hypot(length, depth) / 2
        if gap(world, x, y) < size + passage or is_inside_solid(world, x, y):
            continue
        if is_post:
            add_disc(world, x, y, size)
        else:
            add_box(world, x, y, length, depth, _between(own, 6, 0.0, math.pi))


def add_thicket(world: World, key: rng.Key) -> bool:
    """Posts from a cellular automaton. Returns False, and adds none, if they close the way."""
    cells, smoothed = _new_cells(), _new_cells()
    fill = 256 * _between(key, -1, 0.15, 0.3)
    for i in range(0, len(cells), 8):
        for j in range(8):
            cells[i + j] = rng.byte(rng.draw(key, i), j) < fill
    for _ in range(rng.between(rng.draw(key, -2), 2, 4)):
        _set_ring(cells)
        for i in range(_SIDE + 1, len(cells) - _SIDE - 1):
            neighbours = _neighbours(cells, i)
            smoothed[i] = (neighbours >= 5) | ((neighbours > 1) & (cells[i] > 0))
        cells, smoothed = smoothed, cells
    _set_ring(cells)
    if not _has_way(cells, (world.scene.radius + _POST + 1e-3) / _CELL):
        return False
    for row in range(1, _CLUTTERED + 1):
        for column in range(2, _COLUMNS):
            # A post with neighbours on all sides can be neither seen nor touched.
            if cells[row * _SIDE + column] and _neighbours(cells, row * _SIDE + column) < 8:
                x, y = _MARGIN + (column - 0.5) * _CELL, _FIRST_CLUTTER + (row - 0.5) * _CELL
                add_disc(world, x, y, _POST)
    return True


def thicket_ends(robot: Record, world: World, key: rng.Key) -> bool:
    """A start before the clutter, and a target beyond it. Returns False if one is inside it."""
    room = 1.5 * world.scene.radius + _CELL
    left, right = _MARGIN + room, _MARGIN + _COLUMNS * _CELL - room
    for attempt in range(200 if math.isnan(robot.x) else 0):
        x = _between(key, 4 * attempt + 2, left, right)
        y = _between(
            key, 4 * attempt + 3, _MARGIN + max(1.5, room), _FIRST_CLUTTER - max(1.0, room)
        )
        if gap(world, x, y) > 0:  # A person may stand there.
            robot.x, robot.y = x, y
            break
    if math.isnan(robot.target_x):
        robot.target_x = _between(key, 0, left, right)
        robot.target_y = _LAST_CLUTTER + _between(key, 1, max(1.0, room), 4.0)
    inside = (_FIRST_CLUTTER < robot.y < _LAST_CLUTTER) or (
        _FIRST_CLUTTER < robot.target_y < _LAST_CLUTTER
    )
    return not (inside or math.isnan(robot.x))


def _between(key: rng.Key, counter: int, low: float, high: float) -> float:
    return float(low + (high - low) * rng.uniform(rng.draw(key, counter)))


def _add_wall(
    world: World, x: float, y: float, length: float, angle: float, door: float, key: rng.Key
) -> None:
    """From (x, y) along `angle`, with a door. One in five is left out."""
    if _between(key, 0, 0.0, 1.0) < 0.2:
        return
    door *= _between(key, 1, 1.0, 1.5)
    opens = _between(key, 2, _WALL, length - door - _WALL)
    for start, end in (0.0, opens), (opens + door, length):
        middle = (start + end) / 2
        add_box(
            world,
            x + middle * math.cos(angle),
            y + middle * math.sin(angle),
            end - start,
            _WALL,
            angle,
        )


def _meets_wall(world: World, x: float, y: float) -> bool:
    """Whether the border, or an earlier wall, is solid well to each side of a point."""
    if x <= 0 or x >= world.scene.width:
        return True
    return is_inside_solid(world, x, y - 2 * _WALL) and is_inside_solid(world, x, y + 2 * _WALL)


@inline
def _neighbours(cells: Array, i: int) -> int:
    below, beside, above = np.uint64(i - _SIDE - 1), np.uint64(i - 1), np.uint64(i + _SIDE - 1)
    one, two = np.uint64(1), np.uint64(2)
    total = (
        cells[below] + cells[below + one] + cells[below + two] + cells[beside] + cells[beside + two]
    )
    return int(np.uint8(total + cells[above] + cells[above + one] + cells[above + two]))


def _set_ring(cells: Array) -> None:
    """The ground before and beyond is clear, and the side walls are solid."""
    for i in range(_SIDE):
        cells[i] = cells[len(cells) - 1 - i] = 0
    for row in range(1, _SIDE - 1):
        cells[row * _SIDE] = cells[row * _SIDE + _SIDE - 1] = 0
        cells[row * _SIDE + 1] = cells[row * _SIDE + _COLUMNS] = 1


def _has_way(cells: Array, clearance: float) -> bool:
    """Whether a robot can go through on the lattice's points, `clearance` cells from any post."""
    posts, free, reached, span = _new_rows(), _new_rows(), _new_rows(), int(clearance)
    rows = _SIDE + 2 * span
    for row in range(rows):
        free[row], reached[row] = (1 << _COLUMNS) - 2, 0
    for row in range(_SIDE):
        posts[row] = 1 << 1 | 1 << _COLUMNS if row < _SIDE - 1 else 0
        for column in range(_SIDE):
            posts[row] |= int64(cells[row * _SIDE + column]) << column
    for dy in range(-span, span + 1):
        for dx in range(int(math.sqrt(clearance**2 - dy * dy)) + 1):
            for row in range(_SIDE):
                free[uint64(row + span + dy)] &= ~(posts[row] << dx | posts[row] >> dx)
    reached[0], grew = free[0], True
    while grew:
        grew = False
        for row in range(1, rows):
            around = reached[row - 1] | (reached[row + 1] if row + 1 < rows else 0)
            now = (around | reached[row] | reached[row] << 1 | reached[row] >> 1) & free[row]
            reached[row], grew = now, grew | (now != reached[row])
    return bool(reached[rows - 1])
