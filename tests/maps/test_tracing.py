import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from gym_robust_nav.maps import Map
from gym_robust_nav.maps.scale import corridor_width, fitting_scale
from gym_robust_nav.maps.tracing import trace
from tests.maps.grids import cells, two_rooms


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.integers(1, 20), st.integers(1, 20), st.floats(0, 1))
def test_outlines_are_valid_and_cover_exactly_the_blocked_cells(seed, rows, columns, density):
    blocked = np.random.default_rng(seed).random((rows, columns)) < density
    arena = trace(blocked, 1.0, movable=True)
    shapes = [*arena.walls, *arena.obstacles]
    polygons = [shapely.Polygon(shape.points, shape.holes) for shape in shapes]
    boxes = shapely.union_all([shapely.box(x, y, x + 1, y + 1) for y, x in np.argwhere(blocked)])
    assert shapely.union_all(polygons).symmetric_difference(boxes).area == 0
    assert sum(shape.area for shape in shapes) == blocked.sum()  # so the solid is on the left
    assert np.array_equal(arena.occupancy(), blocked)
    assert Map.from_dict(arena.to_dict()) == arena  # which checks each polygon


def test_straight_runs_are_one_edge():
    (wall,) = trace(cells(["@@@@@", "@@...", "@@..."]), 1.0, movable=True).walls
    assert wall.points.tolist() == [[0, 0], [2, 0], [2, 2], [5, 2], [5, 3], [0, 3]]


def test_only_small_stout_free_standing_shapes_move():
    blocked = np.zeros((80, 90), bool)
    blocked[10:14, 10:16] = blocked[70, 70] = True  # these two move
    blocked[30:45, 10:25] = True  # large
    blocked[20, 30:39] = True  # thin
    blocked[0:3, 40:43] = True  # against the border
    blocked[50, 50] = blocked[51, 51] = True  # touching
    blocked[60:65, 30:35], blocked[62, 32] = True, False  # hollow
    assert trace(blocked, 2.0, movable=True).obstacle_positions.tolist() == [[26, 24], [141, 141]]
    assert trace(blocked, 2.0, movable=False).obstacles == ()


@pytest.mark.parametrize("door", [1, 2, 3, 5, 8])
def test_the_corridor_is_the_door_that_leads_to_half_the_floor(door):
    assert 0.7 * door <= corridor_width(two_rooms(door)) <= door


def test_the_scale_makes_a_corridor_five_radii_wide():
    assert fitting_scale(two_rooms(1), 5) == 25
    assert fitting_scale(two_rooms(3), 27.5) == 46


def test_nooks_and_margins_do_not_set_the_scale():
    room = np.zeros((120, 120), bool)
    room[:8, 1:8] = True
    assert corridor_width(room) == corridor_width(np.pad(room, 200, constant_values=True)) == 10
