import dataclasses
import json
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from gym_robust_nav import KHEPERA_V1, LIDAR, NAVIGATION
from gym_robust_nav.maps import Disc, Map
from gym_robust_nav.maps.frame import Frame
from tests.trainers import small
from trainers import score
from trainers.neural.dead_beams import Lidar
from trainers.neural.inputs import Inputs
from trainers.neural.network import Network

SEEN = Box(0, 2, (5,))
RICH = Inputs((0.1, 0, 2, 0, -1), (1, 2, 0.3, 0.5, 1), (1, 4), 0.2, (0.5, 0.95))


def randomised(network, seed=0):
    return network.with_parameters(np.random.default_rng(seed).normal(0, 0.3, network.size))


def observations(steps=40, envs=3):
    return np.random.default_rng(1).uniform(-0.2, 2, (steps, envs, 5)).astype(np.float32)


def play(policy, seen):
    policy.reset(range(seen.shape[1]))
    return np.array([policy.act(each) for each in seen])


def outputs_by_hand(network, seen):
    """One episode, in float64 and from the definitions."""
    inputs, layers = network.inputs, network.layers()
    means, last = None, np.zeros(network.hidden[0] if network.recurrent else 0)
    for x in seen.astype(float):
        for i in range(*inputs.inverse):
            x[i] = 1 / (max(x[i], 0) + inputs.inverse_shift)
        x = (x - inputs.offset) * inputs.scale
        means = means or [x] * len(inputs.decays)
        means = [d * mean + (1 - d) * x for d, mean in zip(inputs.decays, means, strict=True)]
        values = np.concatenate([x, *means, last])
        for layer, (weights, biases) in enumerate(layers[:-1]):
            values = np.tanh(weights @ values + biases)
            last = values if network.recurrent and layer == 0 else last
        yield layers[-1][0] @ values + layers[-1][1]


@pytest.mark.parametrize("inputs", [None, RICH])
@pytest.mark.parametrize(
    ("hidden", "recurrent"), [((), False), ((8,), True), ((11, 3), True), ((16, 20), False)]
)
def test_a_network_acts_as_its_definition_says(inputs, hidden, recurrent):
    seen = observations()
    for space, finish in (
        (Box(-0.5, 1, (10,)), lambda outputs: outputs.clip(-0.5, 1)),
        (Discrete(9, start=2), lambda outputs: 2 + outputs.argmax(axis=1)),
    ):
        network = randomised(Network.for_spaces(SEEN, space, hidden, recurrent, inputs))
        expected = finish(np.array([*outputs_by_hand(network, seen[:, 2])]))
        np.testing.assert_allclose(play(network.policy(), seen)[:, 2], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("seen", "read"),
    [
        ([9, 9, 9, 9, 3, 5], [9, 9, 0, 0, 0, 2]),  # It is stuck, and then sound again.
        ([4, 5, 4, 9, 7, 4], [4, 5, 0, 5, 3, 0]),  # It has a bias of 4, and some noise.
        ([3, 4, 5, 6, 7, 8], [3, 4, 5, 6, 7, 8]),  # It only changes slowly.
    ],
)
def test_a_steady_value_becomes_its_sensors_zero(seen, read):
    one = Box(-np.inf, np.inf, (1,))
    copying = Network.for_spaces(one, one, ()).with_parameters([1, 0])
    zeroing = dataclasses.replace(copying, stuck_after=2, stuck_tolerance=1)
    assert play(zeroing.policy(), np.reshape(seen, (-1, 1, 1))).ravel().tolist() == read


def test_without_a_tolerance_a_value_reads_0_only_while_it_is_stuck():
    two = Box(-1, 1, (2,))
    copying = Network.for_spaces(two, two, ()).with_parameters([1, 0, 0, 1, 0, 0])
    seen = np.array([[2, 2, 2, 2, 2, 3, 3, 2], [1, 1, 4, 4, 4, 4, 4, 4]]).T[:, None] / 4
    read = play(dataclasses.replace(copying, stuck_after=2).policy(), seen)[:, 0].T * 4
    assert read.tolist() == [[2, 2, 0, 0, 0, 3, 3, 2], [1, 1, 4, 4, 0, 0, 0, 0]]


def test_numpy_gives_the_compiled_features_exactly():
    copying = Network.for_spaces(SEEN, Box(-np.inf, np.inf, (RICH.size,)), (), inputs=RICH)
    copying.layers()[0][0][:] = np.eye(RICH.size)
    features, seen = None, observations()
    for each, compiled in zip(seen, play(copying.policy(), seen), strict=True):
        features = RICH.features(each, features)
        np.testing.assert_array_equal(features, compiled)


def filling(lidar, values):
    """A policy whose action is the observation with its dead beams filled in."""
    space = Box(-np.inf, np.inf, (values,))
    network = Network.for_spaces(space, space, ())
    network.layers()[0][0][:] = np.eye(values)
    return dataclasses.replace(network, stuck_after=2, lidar=lidar).policy()


def test_a_few_dead_beams_meet_a_wall_between_their_neighbours_and_many_do_not():
    seen = np.random.default_rng(0).uniform(0.2, 0.9, (3, 1, 18)).astype(np.float32)
    seen[..., [0, 3, 4, *range(9, 14)]] = 1
    seen[2, 0, [7, 11]] = 0
    seen[..., 16:] = 0.5  # The speeds repeat too, but are no beams.
    # Each step carries every earlier point out of range.
    first, second, third = play(filling(Lidar(16, -1, 0.1, 10, 0), 18), seen)[:, 0]
    assert (first == seen[0]).all() and (second == seen[1]).all()
    seen[2, 0, 11] = 1
    kept = np.setdiff1d(range(18), [0, 3, 4, 7])
    np.testing.assert_allclose(1 / third, np.interp(range(18), kept, 1 / seen[2, 0, kept]), 1e-6)


def test_a_post_that_enters_a_blind_sector_is_still_seen_where_it_is():
    blind = {"kind": "stuck", "sensor": list(range(26, 38)), "value": 1}
    arena = Map((40, 40), [Disc((22, 21.4), 0.15)])
    keywords = {"start": (20, 20, 0), "target": (30, 20), "faults": blind, "fault_info": True}
    env = gym.make(LIDAR, robot="jackal", map=arena, **keywords)
    policy, observation = filling(Lidar.of(env.unwrapped.task), 69), env.reset(seed=0)[0]
    policy.reset([0])
    for _ in range(10):
        policy.act(observation[None])
        observation, *_, info = env.step([0.4, 0.2])
    filled, true = policy.act(observation[None])[0, :64], info["true_observation"][:64]
    assert observation[:64].min() == 1 and true.min() < 0.4
    assert abs(filled.argmin() - true.argmin()) <= 1 and abs(filled.min() - true.min()) < 0.01


def test_tanh_is_exact_to_its_stated_error():
    wide = Box(-np.inf, np.inf, (1,))
    network = Network.for_spaces(wide, wide, (1,)).with_parameters([1, 0, 1, 0])
    x = np.append(np.linspace(-12, 12, 4_001), [-1e30, 1e30]).astype(np.float32)
    assert np.abs(play(network.policy(), x[None, :, None]).ravel() - np.tanh(x)).max() < 3e-7


def test_sampling_follows_the_softmax_and_the_seed():
    network = Network.for_spaces(SEEN, Discrete(3), (), sampling=True)
    network.layers()[0][1][:] = np.log([0.2, 0.7, 0.1])
    seen = observations(200, 50)
    drawn = play(network.policy(), seen)
    np.testing.assert_allclose(np.bincount(drawn.ravel()) / drawn.size, [0.2, 0.7, 0.1], atol=0.02)
    assert (drawn == play(network.policy(), seen)).all()
    assert (play(network.policy(exploring=False), seen) == 1).all()


def test_a_network_survives_json():
    network = randomised(Network.for_spaces(SEEN, Box(-np.inf, 1, (2,)), (6,), True, RICH))
    again = Network.from_dict(json.loads(json.dumps(network.to_dict(), allow_nan=False)))
    seen = observations()
    assert (play(again.policy(), seen) == play(network.policy(), seen)).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hidden": [7]}, "parameters"),
        ({"hidden": []}, "needs a hidden layer"),
        ({"stuck_after": -1}, "stuck_after"),
        ({"stuck_tolerance": -1}, "stuck_tolerance"),
        ({"high": [1]}, "low and high"),
        ({"discrete": True}, "Discrete"),
        ({"inputs": {"offset": [0] * 5, "scale": [1] * 5, "inverse": [0, 6]}}, "inverse"),
        ({"lidar": vars(Lidar(4, 0, 0.1, 0.1, 0.1))}, "an input for each beam"),
        ({"inputs": {"offset": [0] * 4, "scale": [1] * 5}}, "offset and scale"),
    ],
)
def test_an_edited_network_is_refused(change, message):
    stored = Network.for_spaces(SEEN, Box(-1, 1, (2,)), (6,), True).to_dict()
    with pytest.raises(ValueError, match=message):
        Network.from_dict(stored | change)


def network_for(env_id):
    env = gym.make(env_id)
    return Network.for_spaces(env.observation_space, env.action_space, (8,), True, sampling=True)


@pytest.mark.parametrize(
    ("env_id", "keywords"),
    [
        (KHEPERA_V1, {"faults": [{"kind": "noise", "sensor": "random", "value": 0.3}]}),
        (NAVIGATION, {}),
        (LIDAR, {"map": Map((6, 6), frame=Frame(origin=(10, -20, 1)))}),
    ],
)
def test_score_gives_what_gymnasium_does(env_id, keywords):
    network, seeds = network_for(env_id), [3, 2**40]
    parameters = np.random.default_rng(0).normal(0, 0.5, (3, network.size))
    scores = score(network, parameters, env_id, seeds=seeds, max_episode_steps=60, **keywords)
    for row, column in np.ndindex(3, 2):
        env = gym.make(env_id, max_episode_steps=60, **keywords)
        total, *_ = small.play(
            network.with_parameters(parameters[row]).policy(), env, seeds[column]
        )
        assert scores.returns[row, column] == pytest.approx(total)
        assert scores.poses[row, column] == pytest.approx(env.unwrapped.pose)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"parameters": np.zeros(154)}, "a row of 154 parameters"),
        ({"parameters": np.full((1, 154), np.nan)}, "finite"),
        ({"env_id": LIDAR}, "does not fit"),
        ({"env_id": "CartPole-v1"}, "env_id"),
        ({"seeds": 3}, "seeds must list"),
        ({"seeds": [-1]}, "seed must be"),
        ({"max_episode_steps": 0}, "max_episode_steps"),
        ({"nois": 1}, "noise"),
    ],
)
def test_score_refuses_bad_input(change, message):
    given = {"parameters": np.zeros((1, 154)), "env_id": KHEPERA_V1} | change
    with pytest.raises(ValueError, match=message):
        score(network_for(KHEPERA_V1), **given)


def test_the_map_elites_example_fills_an_archive():
    archive = runpy.run_path(str(Path(__file__).parents[2] / "examples/map_elites.py"))["main"](3)
    assert len(archive) > 50 and Path("map_elites.png").stat().st_size > 5_000
