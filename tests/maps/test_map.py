import copy
import json
import math
import os
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from gym_robust_nav import NAVIGATION
from gym_robust_nav.maps import Disc, Frame, Map, Polygon, generate_layout
from gym_robust_nav.maps.arenas import ARENAS
from gym_robust_nav.maps.picture import FLOOR

SQUARE = [(0, 0), (9, 0), (9, 9), (0, 9)]
HOLLOW = Polygon(SQUARE, [[(3, 3), (6, 3), (6, 6), (3, 6)]])
STORED = Map(
    (400, 300),
    walls=[
        Polygon.rectangle(100, 0, 110, 180),
        Polygon([(200, 100), (300, 100), (250, 220)], [[(235, 120), (250, 160), (265, 120)]]),
    ],
    obstacles=[Disc((50.5, 200), 12.25), Polygon([(330, 40), (360, 45), (340, 70)])],
    start=(30, 30, 0.5),
    target=(370, 270),
)


def random_map(seed):
    chance = np.random.default_rng(seed)

    def shape():
        centre = chance.uniform(-5, 65, 2)
        if chance.random() < 0.3:
            return Disc(centre, chance.uniform(0.2, 9))
        angles = (np.arange(7) + chance.random(7)) * 2 * np.pi / 7 * chance.choice([-1, 1])
        star = chance.uniform(2, 14, (7, 1)) * np.stack([np.cos(angles), np.sin(angles)], 1)
        return Polygon(centre + star)

    walls = [HOLLOW.moved(chance.uniform(0, 30, 2)), *(shape() for _ in range(4))]
    return Map((60, 40), walls, [shape(), shape()], chance.uniform(0, 40, 3))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6))
def test_occupancy_agrees_with_shapely(seed):
    arena = random_map(seed)
    xs, ys = np.meshgrid(np.arange(60) + 0.5, np.arange(40) + 0.5)
    expected = np.zeros((40, 60), bool)
    for shape in (*arena.walls, *arena.obstacles):
        if isinstance(shape, Disc):
            expected |= np.hypot(xs - shape.centre[0], ys - shape.centre[1]) < shape.radius
        else:
            expected |= shapely.contains_xy(shapely.Polygon(shape.points, shape.holes), xs, ys)
    assert np.array_equal(arena.occupancy(), expected)
    assert np.array_equal(arena.scaled(4).occupancy(cell=4), expected)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6))
def test_data_and_copies_round_trip_exactly(seed):
    arena = random_map(seed)
    read = Map.from_dict(json.loads(json.dumps(arena.to_dict())))
    assert read == arena == pickle.loads(pickle.dumps(arena)) == copy.deepcopy(arena)
    assert hash(read) == hash(arena)
    assert arena != arena.with_offsets(np.array([(0, 0), (1e-9, 0)]))


def test_the_first_format_still_opens():
    assert Map.load(Path(__file__).parents[1] / "fixtures" / "map-v1.json") == STORED


def test_the_second_format_still_opens():
    arena = Map.load(Path(__file__).parents[1] / "fixtures" / "map-v2.json")
    walls, obstacles = [Polygon.rectangle(2, 1.5, 2.25, 3)], [Disc((4, 2), 0.25)]
    assert arena == Map((6, 5), walls, obstacles, frame=Frame(1, (-1, -2, 0.5)), outskirts=0.5)


def test_a_saved_map_has_a_line_for_each_shape_and_takes_a_scale(tmp_path):
    STORED.save(tmp_path / "lab.json")
    assert '    {"rectangle": [100.0, 0.0, 110.0, 180.0]},' in (tmp_path / "lab.json").read_text()
    assert Map.load(tmp_path / "lab.json") == STORED
    doubled = Map.load(tmp_path / "lab.json", scale=2)
    assert (doubled.size, doubled.start, doubled.target) == ((800, 600), (60, 60, 0.5), (740, 540))
    assert doubled.obstacles[0] == Disc((101, 400), 24.5)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    STORED.save(tmp_path / "lab.json")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"lab\.json"):
        Map((5, 5)).save(tmp_path / "lab.json")
    with pytest.raises(ValueError, match=r"end in \.json"):
        STORED.save(tmp_path / "lab.png")
    assert [Map.load(path) for path in tmp_path.iterdir()] == [STORED]


def test_shapes_keep_their_own_points():
    points = np.array(SQUARE, float)
    polygon = Polygon(points)
    points[0] = 5
    assert polygon == Polygon([*SQUARE, SQUARE[0]])
    with pytest.raises(ValueError, match="read-only"):
        polygon.points[0] = 5


PENTAGRAM = [(math.cos(i * 0.8 * math.pi), math.sin(i * 0.8 * math.pi)) for i in range(5)]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Polygon([(0, 0), (1, math.nan), (2, 0)]), "finite"),
        (lambda: Polygon([(0, 0), (1, 1)]), "three or more"),
        (lambda: Polygon([(0, 0), (1, 1), (2, 2)]), "enclose an area"),
        (lambda: Polygon([(0, 0), (4, 4), (4, 0), (0, 2)]), "cross itself"),
        (lambda: Polygon(PENTAGRAM), "cross itself"),
        (lambda: Polygon([(0, 0), (1,), (2, 0)]), "list of corners"),
        (lambda: Polygon(SQUARE, [[(20, 20), (22, 20), (20, 22)]]), "inside it"),
        (lambda: Disc((0, 0), 0), "above 0"),
        (lambda: Disc((0, 0, 0), 1), "centre"),
        (lambda: Disc((1e12, 0), 1), "within"),
        (lambda: Map((0, 10)), "size"),
        (lambda: Map((10, 1_000_001)), "1,000,000"),
        (lambda: Map((10, 10), [SQUARE]), r"walls\[0\]"),
        (lambda: Map((10, 10), HOLLOW), "list of shapes"),
        (lambda: Map((10, 10), [], [HOLLOW]), "holes"),
        (lambda: Map((10, 10), [], [Disc((1, 1), 1)] * 10_001), "10,000"),
        (lambda: Map((10, 10), start=(11, 5)), "outside"),
        (lambda: Map((10, 10), target=(1, 2, 3)), "target"),
        (lambda: Map((10**5, 10**5)).occupancy(), "larger cell"),
        (lambda: STORED.scaled(-1), "above 0"),
        (lambda: Map.from_dict({"version": 3, "shapes": []}), "version 3"),
        (lambda: Map.from_dict({"size": [5, 5]}), "version"),
        (lambda: Map.from_dict({**STORED.to_dict(), "wals": []}), "wals"),
        (lambda: Map.from_dict({**STORED.to_dict(), "walls": [{"disc": [1, 1]}]}), r"walls\[0\]"),
        (lambda: generate_layout(coverage=0.9), "obstacles fit"),
        (lambda: generate_layout(coverage=20), "coverage"),
        (lambda: generate_layout(gap=-1), "gap"),
    ],
)
def test_bad_input_names_its_cause(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"size": (300, 100), "coverage": 0.24, "gap": 2},
        {"size": (400, 300), "coverage": 0.1, "gap": 20},
    ],
)
def test_a_generated_layout_is_the_envs_original_world(options):
    arena = generate_layout(3, **options)
    for observation in "rays", "paper":
        env = gym.make(NAVIGATION, layout=3, disturbance=0, observation=observation, **options)
        env.reset(seed=0)
        assert env.unwrapped.world == arena
    assert arena != generate_layout(4, **options)
    assert arena.occupancy().mean() == pytest.approx(options.get("coverage", 0.2), abs=0.005)


@pytest.mark.parametrize("name", ARENAS)
def test_a_picture_is_dark_where_the_walls_are(name):
    arena = ARENAS[name]()
    drawn = arena.picture()
    floor = Image.fromarray((np.asarray(drawn) == FLOOR).all(axis=2)).getbbox()
    walls = Map(arena.size, arena.walls).occupancy()[::-1]
    walls = walls[~walls.all(axis=1)][:, ~walls.all(axis=0)]
    dark = np.asarray(drawn.crop(floor).resize(walls.shape[::-1]).convert("L")) < 128
    assert (dark != walls).mean() < 0.01
