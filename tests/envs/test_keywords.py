"""A keyword has its effect, or raises an error, in every form of the envs."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.faults import Noise
from gym_robust_nav.maps import arenas
from gym_robust_nav.multi_agent import parallel_env
from gym_robust_nav.wrappers import BreakSensors, parallel, vector
from tests.wrappers.lanes import assert_same

both = pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])
forms = pytest.mark.parametrize("make", [gym.make, gym.make_vec, parallel_env])


@both
@forms
@pytest.mark.parametrize("name", ["disturbance", "faults", "map", "threads", "render_mode", "task"])
def test_a_keyword_cannot_be_set_as_an_attribute(env_id, make, name):
    with pytest.raises(AttributeError, match=name):
        setattr(make(env_id).unwrapped, name, 1)


@both
def test_a_keyword_cannot_be_set_through_wrappers(env_id):
    with pytest.raises(AttributeError, match=r'reset\(options={"disturbance"'):
        gym.make(env_id).set_wrapper_attr("disturbance", 1)
    with pytest.raises(AttributeError, match="when you make the env"):
        gym.make_vec(env_id, 2, "sync").set_attr("layout", 1)


def test_a_wrappers_faults_cannot_be_set():
    for env in (
        BreakSensors(gym.make(KHEPERA), []),
        vector.BreakSensors(gym.make_vec(KHEPERA), []),
        parallel.BreakSensors(parallel_env(KHEPERA), []),
    ):
        with pytest.raises(AttributeError, match="faults cannot be changed"):
            env.faults = [Noise(0, 0.1)]


@both
@forms
def test_an_option_that_names_another_keyword_is_refused(env_id, make):
    env = make(env_id)
    for name in "displacement", "start", "max_episode_steps":
        with pytest.raises(ValueError, match=f"{name} is not a reset option"):
            env.reset(options={name: 3})
    assert_same(env.reset(seed=0, options={"for_a_wrapper": 3}), env.reset(seed=0))


@forms
def test_an_unknown_keyword_is_also_pythons_usual_error(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        make(NAVIGATION, frameskip=1)
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize(("limit", "last_step"), [(None, [1_000]), (-1, [])])
def test_only_minus_one_lifts_the_step_limit(limit, last_step):
    for mode in "vector_entry_point", "sync":
        envs = gym.make_vec(KHEPERA, 1, mode, max_episode_steps=limit)
        envs.reset(seed=0)
        assert [step for step in range(1, 1_002) if envs.step([[0, 0]])[3][0]] == last_step


@pytest.mark.parametrize(
    ("make", "keywords"),
    [(gym.make, {}), (gym.make_vec, {"autoreset_mode": AutoresetMode.DISABLED})],
)
def test_a_spec_with_objects_for_keywords_survives_json(make, keywords):
    arena = arenas.ARENAS["garden"]()
    env = make(KHEPERA, map=arena, faults=[Noise(2, 0.1)], noise=np.float32(2), **keywords)
    again = make(EnvSpec.from_json(env.spec.to_json()))
    assert again.unwrapped.task.faults == (Noise(2, 0.1),)
    assert_same(env.reset(seed=1), again.reset(seed=1))
