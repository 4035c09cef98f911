"""Clearances, neighbour lists and culling must change nothing, over long walks."""

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.geometry.queries import measure_gaps
from gym_robust_nav.maps import Disc, Map, Polygon
from gym_robust_nav.tasks.navigation import Navigation
from tests.oracles import tasks
from tests.oracles.geometry import Solids
from tests.wrappers.lanes import actions_for, assert_same

LANES = 19


def wheel(corners, radius, centre):
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return np.add(centre, radius * np.stack([np.cos(angles), np.sin(angles)], axis=1))


def knobbly():
    """Round its shapes, a list takes one block, or several, or has too few."""
    shapes = [Polygon(wheel(n, 9, (30 + 28 * i, 30))) for i, n in enumerate((3, 14, 22, 70))]
    return Map((137, 61), obstacles=[*shapes, Disc((45, 50), 3)], start=(9, 30), target=(130, 7))


WORLDS = {
    "field": {"size": (200, 160), "disturbance": 1.0},
    "drifting": {"size": (200, 160), "drift_every": 23},
    "knobbly": {"map": knobbly(), "disturbance": 1.0, "displacement": 3},
}
in_every_world = pytest.mark.parametrize("world", WORLDS)
both_observations = pytest.mark.parametrize("observation", ["paper", "rays"])


@in_every_world
@both_observations
def test_a_move_is_blocked_exactly_where_the_robot_would_not_fit(world, observation):
    env = gym.make_vec(NAVIGATION, LANES, observation=observation, **WORLDS[world])
    env.reset(seed=0)
    scenario, each, gap, bumps = env.simulation.scenario(), env.simulation.each, np.empty(1), 0
    for actions in actions_for(env, 1_200):
        aims = np.stack([each("x") + each("cos"), each("y") + each("sin")], axis=1)
        moving, expected = np.flatnonzero((actions == 0) & ~each("done")), []
        for lane in moving:
            variant = env.simulation.envs["variant"][lane]
            measure_gaps(scenario.scene, scenario.variants, variant, aims[[lane]], gap)
            expected.append(gap[0] < 0)
        assert env.step(actions)[0][moving, 0].tolist() == expected
        bumps += sum(expected)
    assert bumps > 1_000


@in_every_world
def test_rays_read_the_same_without_neighbour_lists(world, monkeypatch):
    env = gym.make_vec(NAVIGATION, LANES, **WORLDS[world])
    monkeypatch.setattr(Navigation, "neighbour_blocks", lambda _: 0)
    plain = gym.make_vec(NAVIGATION, LANES, **WORLDS[world])
    assert env.simulation.state.lists and not plain.simulation.state.lists
    assert_same(env.reset(seed=0), plain.reset(seed=0))
    for actions in actions_for(env, 3_000):
        assert_same(env.step(actions), plain.step(actions))


def test_many_kheperas_among_very_short_walls():
    """Each sees many blocks of segments, more in all than one list of candidates holds."""
    room = Polygon(Polygon.rectangle(0, 0, 420, 420).points, [wheel(500, 200, (210, 210))])
    world = Map((420, 420), [room])
    env, solids = gym.make_vec(KHEPERA, 140, map=world, noise=0), Solids(world)
    env.reset(seed=0)
    *_, (observations, *_) = map(env.step, actions_for(env, 6))
    assert (observations > 0).any(axis=1).all()
    for lane, readings in enumerate(observations):
        low, high = tasks.khepera_readings(solids, env.simulation.pose(lane))
        assert (low <= readings).all() and (readings <= high).all()
