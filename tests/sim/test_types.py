"""Machine code is never run on other types than it was compiled for."""

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import NAVIGATION
from gym_robust_nav.maps import Map, Polygon
from gym_robust_nav.multi_agent import parallel_env
from tests.oracles.geometry import Solids
from tests.wrappers.lanes import assert_same

# The plug leaves a door that many of its moves would close, and the wall shuts off a third room.
ROOMS = Map(
    (160, 30),
    [Polygon.rectangle(110, 0, 112, 30)],
    [Polygon.rectangle(45, 1, 55, 19)],
    start=(10, 15, 0),
    target=(90, 15),
)


@pytest.mark.parametrize("is_first", [True, False])
def test_a_pose_that_is_walled_off_is_refused_and_changes_nothing(is_first):
    env, twin = (parallel_env(NAVIGATION, 1, map=ROOMS, disturbance=1) for _ in range(2))
    if not is_first:
        env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match="walled off"):
        env.reset(seed=0, options={"pose": (140, 15, 0)})
    for seed in range(30):
        assert_same(env.reset(seed=seed), twin.reset(seed=seed))
        assert Solids(env.world).joined((10, 15), (90, 15), 5) is not False


def test_the_state_cannot_be_replaced_and_whole_numbers_are_converted():
    original, env = gym.make(NAVIGATION, disturbance=0), gym.make(NAVIGATION, displacement=4)
    original.reset(seed=0), env.reset(seed=0)
    simulation = env.unwrapped.simulation
    with pytest.raises(AttributeError, match="state"):
        simulation.state = simulation.state._replace(displacement=4)
    moves = env.unwrapped.world.obstacle_positions - original.unwrapped.world.obstacle_positions
    assert np.hypot(*moves.T).max() == pytest.approx(4, abs=1e-3)
