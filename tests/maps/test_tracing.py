import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from gym_robust_nav.maps import Map
from gym_robust_nav.maps.scale import corridor_width, fitting_scale
from tests.maps.grids import cells, image, two_rooms, write


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    def load(blocked, scale=1, **options):
        path = write(tmp_path_factory.mktemp("grid"), "a.png", image(blocked))
        return Map.load(path, scale, **options)

    return load


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.integers(1, 20), st.integers(1, 20), st.floats(0, 1))
def test_outlines_are_valid_and_cover_exactly_the_blocked_cells(
    traced, seed, rows, columns, density
):
    blocked = np.random.default_rng(seed).random((rows, columns)) < density
    blocked[seed % rows, seed % columns] = False
    arena = traced(blocked)
    shapes = [*arena.walls, *arena.obstacles]
    polygons = [shapely.Polygon(shape.points, shape.holes) for shape in shapes]
    boxes = shapely.union_all([shapely.box(x, y, x + 1, y + 1) for y, x in np.argwhere(blocked)])
    assert shapely.union_all(polygons).symmetric_difference(boxes).area == 0
    assert sum(shape.area for shape in shapes) == blocked.sum()  # so the solid is on the left
    assert np.array_equal(arena.occupancy(), blocked)
    assert Map.from_dict(arena.to_dict()) == arena  # which checks each polygon


def test_straight_runs_are_one_edge(traced):
    (wall,) = traced(cells(["@@@@@", "@@...", "@@..."])).walls
    assert wall.points.tolist() == [[0, 0], [2, 0], [2, 2], [5, 2], [5, 3], [0, 3]]


def test_only_small_stout_free_standing_shapes_move(traced):
    blocked = np.zeros((80, 90), bool)
    blocked[10:14, 10:16] = blocked[69:72, 69:72] = True  # these two move
    blocked[30:45, 10:25] = True  # large
    blocked[20, 30:39] = True  # thin
    blocked[0:3, 40:43] = True  # against the border
    blocked[48:51, 48:51] = blocked[51:54, 51:54] = True  # touching
    blocked[60:65, 30:35], blocked[62, 32] = True, False  # hollow
    assert traced(blocked, 2).obstacle_positions.tolist() == [[26, 24], [141, 141]]
    assert traced(blocked, 2, movable=False).obstacles == ()


def test_speckle_stays_fixed(traced):
    blocked = np.zeros((150, 150), bool)
    blocked[20, 30] = blocked[50:52, 100] = blocked[100:108, 60:68] = True
    assert traced(blocked).obstacle_positions.tolist() == [[64, 104]]


@pytest.mark.parametrize("cell", [1, 4])
def test_the_wall_between_doors_stays_fixed(traced, cell):
    blocked = np.zeros((31, 31), bool)
    blocked[15] = blocked[:, 15] = True
    blocked[15, [3, 5, 13, 17]] = blocked[[13, 17, 24, 27], 15] = False
    blocked[6:8, 22:24] = True  # a box in a room
    arena = traced(np.kron(blocked, np.ones((cell, cell), bool)))
    assert arena.obstacle_positions.tolist() == [[23 * cell, 7 * cell]]


@pytest.mark.parametrize("door", [1, 2, 3, 5, 8])
def test_the_corridor_is_the_door_that_leads_to_half_the_floor(door):
    assert 0.7 * door <= corridor_width(~two_rooms(door)) <= door


def test_the_scale_makes_a_corridor_five_radii_wide():
    assert fitting_scale(corridor_width(~two_rooms(1)), 5) == 25
    assert fitting_scale(corridor_width(~two_rooms(3)), 27.5) == 46


def test_nooks_and_margins_do_not_set_the_scale():
    room = np.zeros((120, 120), bool)
    room[:8, 1:8] = True
    assert corridor_width(~room) == corridor_width(np.pad(~room, 200)) == 10
