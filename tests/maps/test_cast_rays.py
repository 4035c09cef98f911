"""`Map.cast_rays`, against shapely."""

import math

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA
from gym_robust_nav.maps import Disc, Map, Polygon
from tests.oracles import tasks
from tests.oracles.geometry import Solids
from tests.oracles.worlds import free_place, random_map

ROOM = Map((10, 8), [Polygon.rectangle(6, 0, 7, 5)], [Disc((2, 6), 1)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("max_range", [None, 30])
def test_random_rays_agree_with_shapely_at_any_scale(seed, max_range):
    rng = np.random.default_rng(seed)
    world = random_map(rng, 5, 12, 12)
    origins = np.array([free_place(rng, world, 0) for _ in range(15)])
    angles, solids = rng.uniform(-7, 7, (15, 7)), Solids(world)
    brackets = [
        [solids.ray(*origin, angle, max_range or 400) for angle in row]
        for origin, row in zip(origins, angles, strict=True)
    ]
    least, most = np.moveaxis(brackets, 2, 0)
    for scale in 1, 0.003, 1_000:
        limit = max_range and max_range * scale
        found = world.scaled(scale).cast_rays(scale * origins[:, None], angles, limit) / scale
        assert (least - 1e-9 <= found).all() and (found <= most + 1e-9).all()


def test_origins_and_angles_broadcast():
    quarters = np.arange(4) * math.pi / 2
    assert ROOM.cast_rays((2, 2), quarters) == pytest.approx([4, 3, 2, 2], abs=1e-5)
    assert ROOM.cast_rays([(2, 2), (2, 5.5), (8, 1)], 0) == pytest.approx([4, 0, 2], abs=1e-5)
    assert ROOM.cast_rays((2, 2), 0).shape == ()
    assert ROOM.cast_rays(np.ones((3, 1, 2)), quarters).shape == (3, 4)
    assert ROOM.cast_rays(np.ones((0, 2)), 0).shape == (0,)
    assert ROOM.cast_rays((2, 2), 0, max_range=0.1) == 0.1


def test_a_ray_from_inside_a_solid_or_outside_the_arena_has_no_length():
    assert not ROOM.cast_rays([(6.5, 1), (2, 6.2), (-1, 3), (4, 9)], -1.0).any()


def test_it_gives_what_a_khepera_senses():
    env = gym.make(KHEPERA, map="garden", noise=0, disturbance=1)
    sensors = np.array(tasks.SENSORS)
    for seed in range(20):
        seen = env.reset(seed=seed)[0]
        x, y, heading = env.unwrapped.pose
        places = x + 1j * y + (sensors[:, 0] + 1j * sensors[:, 1]) * np.exp(1j * heading)
        origins, angles = np.c_[places.real, places.imag], heading + np.radians(sensors[:, 2])
        distances = env.unwrapped.world.cast_rays(origins, angles)
        assert np.clip((50 - distances) / 25, 0, 1) ** 2 == pytest.approx(seen, abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((1, 2, 3), 0), "origins must be points"),
        (((1, math.nan), 0), "origins must be finite"),
        (((1, 2), "left"), "angles must be numbers"),
        (((1, 2), math.inf), "angles must be finite"),
        (((1, 2), 0, -1), "max_range must be above 0"),
        ((np.ones((3, 2)), np.ones(4)), r"origins\[:, None\]"),
    ],
)
def test_bad_rays_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ROOM.cast_rays(*arguments)
