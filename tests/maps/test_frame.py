import dataclasses
import math

import numpy as np
import pytest

from gym_robust_nav.maps import Disc, Frame, Map, Polygon, generate_layout, picture
from gym_robust_nav.maps.floor import find_floor
from gym_robust_nav.maps.places import choose_ends
from tests.maps.grids import cells, write_ros

LAB = Map(
    (3, 2),
    [Polygon.rectangle(1, 0, 1.05, 1.4)],
    [Disc((2, 1), 0.025)],
    start=(0.25, 0.3, 1),
    target=(2.75, 0.4),
    frame=Frame(1, (-1.5, 5_400_000, 0)),
)


def test_a_ros_map_is_placed_by_its_resolution_and_whole_origin(tmp_path):
    path = write_ros(tmp_path, cells(), origin=(1, 2, math.pi / 2))
    for scale in 1, 40:
        arena = Map.load(path, scale)
        assert arena.to_frame((10 * scale, 4 * scale, 3)) == pytest.approx(
            [0.8, 2.5, 3 - 1.5 * math.pi]
        )
        assert arena.from_frame([(1, 2), (0.8, 2.5)]) / scale == pytest.approx(
            np.array([(0, 0), (10, 4)])
        )


def test_copies_keep_their_places_in_the_real_world(tmp_path):
    turned = dataclasses.replace(LAB, frame=Frame(0.5, (3, -4, 2.5)))
    turned.scaled(7).save(tmp_path / "lab.json")
    assert Map.load(tmp_path / "lab.json") == turned.scaled(7)
    for copy in (
        Map.load(tmp_path / "lab.json", scale=3),
        Map.from_dict(turned.to_dict()),
        turned.with_offsets([(0.1, 0)]),
    ):
        assert copy.to_frame(copy.start) == pytest.approx(turned.to_frame(turned.start))
        assert copy.from_frame(copy.to_frame(copy.start)) == pytest.approx(copy.start)


def test_a_map_without_a_frame_stays_in_the_first_format():
    bare = dataclasses.replace(LAB, frame=None)
    assert (bare.to_dict()["version"], LAB.to_dict()["version"]) == (1, 2)
    assert bare.to_frame(bare.start).tolist() == [0.25, 0.3, 1]
    with pytest.raises(ValueError, match="no frame"):
        bare.picture(in_frame=True)


@pytest.mark.parametrize("frame", [{"metres_per_unit": 0}, {"metres_per_unit": 1, "origin": [1]}])
def test_a_bad_frame_is_named(frame):
    with pytest.raises(ValueError, match=list(frame)[-1]):
        Map.from_dict({**LAB.to_dict(), "frame": frame})


def test_a_map_in_metres_is_the_same_map_smaller():
    large = generate_layout(3)
    small = generate_layout(3, radius=0.1).scaled(50)
    assert [s.area for s in small.obstacles] == pytest.approx([s.area for s in large.obstacles])
    ends = [
        np.array(choose_ends(arena, radius, find_floor(arena, radius), None, None)) / radius
        for arena, radius in ((LAB, 0.125), (LAB.scaled(64), 8))
    ]
    assert ends[0] == pytest.approx(ends[1])
    drawn = [np.asarray(arena.picture(), int)[:-60, 40:] for arena in (LAB, LAB.scaled(100))]
    assert np.abs(drawn[0] - drawn[1]).max() < 80  # an edge may differ by one sample of three


@pytest.mark.parametrize(
    ("in_frame", "words"),
    [
        (False, {"0.5", "2.5", "(0.250,", "0.300)"}),
        (True, {"-1.0", "0.0", "5400001.5", "(-1.250,", "5400000.300)", "m"}),
    ],
)
def test_labels_have_the_decimals_and_the_frame_that_they_need(monkeypatch, in_frame, words):
    written = set()
    monkeypatch.setattr(
        picture.ImageDraw.ImageDraw, "text", lambda _, __, text, *a, **k: written.add(text)
    )
    LAB.picture(in_frame=in_frame)
    assert words <= written
