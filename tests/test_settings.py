"""Every keyword has an effect through each door, and a bad one is named."""

import dataclasses
import functools
import json

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from gym_robust_nav import KHEPERA, LIDAR, NAVIGATION
from gym_robust_nav.maps import Disc, Map, Polygon
from gym_robust_nav.task import TASKS
from tests.episodes import script

SENSOR_FAULTS = [
    {"kind": "stuck", "value": 0.3},
    {"kind": "frozen"},
    {"kind": "noise", "value": 0.1},
    {"kind": "bias", "value": 0.1},
    {"kind": "gain", "value": 0.5},
    {"kind": "drift", "value": 0.01},
    {"kind": "dropout", "probability": 0.5},
    {"kind": "delay", "steps": 2},
]
BASES = {  # cluttered enough for the robot to notice any change
    NAVIGATION: {},
    KHEPERA: {"map": "field", "size": (1200, 1200), "coverage": 0.1, "disturbance": 0.5},
    LIDAR: {"map": "field", "size": (3, 3), "coverage": 0.1, "disturbance": 0.5},
}
# The field has its own start and target, far apart, and is too small for a larger robot.
IN_ROOMS = {"target_distance": (0.5, 0.8), "target_radius": 0.45}
NOT_IN_THE_FIELD = (
    "robot",
    "target_distance",
    "target_radius",
    "arrival_reward",
    "contact_penalty",
)
SHARED = [
    ("coverage", 0.08),
    ("layout", 1),
    ("layout", None),
    ("disturbance", 1),
    ("displacement", 20),
    ("drift_every", 10),
    *(("faults", [{**fault, "sensor": [3, 4, 5]}]) for fault in SENSOR_FAULTS),
]
CHANGES = {
    NAVIGATION: [
        *SHARED,
        ("map", "maze"),
        ("size", (500, 400)),
        ("gap", 6),
        ("observation", "paper"),
        ("start", (40, 40, 1)),
        ("target", (300, 300)),
    ],
    KHEPERA: [
        *SHARED,
        ("size", (1300, 1200)),
        ("gap", 10),
        ("start", "fixed"),
        ("start", "anywhere"),
        ("start", (100, 60, 0)),
        ("noise", 0.5),
        ("sensor_model", "measured"),
        ("sensor_range", (0.7, 1.2)),
        ("noise_floor", True),
        ("reversing_costs", True),
        ("faults", [{"kind": "weak_wheel", "wheel": "left", "fraction": 0.5}]),
    ],
    LIDAR: [
        *(change for change in SHARED if change[0] != "displacement"),
        ("displacement", 0.2),
        ("size", (4, 3)),
        ("gap", 0.35),
        ("robot", "jackal"),
        ("beams", 20),
        ("fov", 2),
        ("max_range", 2),
        ("dt", 0.2),
        ("start", (1.5, 1.5, 0)),
        ("target", (1.5, 1.5)),
        ("target_distance", (1, 2)),
        ("target_radius", 0.2),
        ("people", 1),
        *((name, 3) for name in ("progress_reward", "arrival_reward")),
        *((name, 3) for name in ("contact_penalty", "time_penalty")),
    ],
}
DOORS = {"single": gym.make, "vector": functools.partial(gym.make_vec, num_envs=1)}


def trace(door, env_id, settings):
    """The observations and rewards of a few episodes."""
    env, numbers = DOORS[door](env_id, **settings), []
    for seed in range(12 if env_id == LIDAR else 4):  # Its episodes are short.
        numbers += [*env.reset(seed=seed)[0].flat]
        for action in script(env_id, 150, seed):
            seen, reward, terminated, *_ = env.step(action if door == "single" else [action])
            numbers += [*seen.flat, *np.ravel(reward)]
            if terminated:
                break
    return np.array(numbers)


@functools.cache
def base_trace(env_id, in_rooms):
    return trace("single", env_id, IN_ROOMS if in_rooms else BASES[env_id])


@pytest.mark.parametrize(
    ("env_id", "name", "value"),
    [(env_id, *change) for env_id, changes in CHANGES.items() for change in changes],
    ids=str,
)
def test_a_setting_has_the_same_effect_through_each_door(env_id, name, value):
    in_rooms = name in NOT_IN_THE_FIELD
    settings = {**(IN_ROOMS if in_rooms else BASES[env_id]), name: value}
    changed = trace("single", env_id, settings)
    assert not np.array_equal(changed, base_trace(env_id, in_rooms))
    np.testing.assert_array_equal(
        trace("vector", env_id, json.loads(json.dumps(settings))), changed
    )


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize("env_id", TASKS)
def test_map_and_scale_have_their_effect(door, env_id, tmp_path):
    Image.new("L", (40, 30), 255).save(path := tmp_path / "room.png")
    scale = 0.1 if env_id == LIDAR else 5
    choices = [{"map": "box"}, {"map": path, "scale": scale}, {"map": path, "scale": 1.2 * scale}]
    assert len({trace(door, env_id, settings).tobytes() for settings in choices}) == 3


@pytest.mark.parametrize("env_id", TASKS)
def test_no_setting_is_left_out_above(env_id):
    tested = {"map", "scale", *(name for name, _ in CHANGES[env_id.replace("-v1", "-v0")])}
    tested.add("floor")  # it needs a map of several regions: see tests/maps/test_floor.py
    assert tested == {it.name for it in dataclasses.fields(TASKS[env_id])}


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize(
    ("env_id", "settings", "message"),
    [
        (NAVIGATION, {"disturbence": 0.1}, "did you mean 'disturbance'"),
        (NAVIGATION, {"disturbance": 20}, "disturbance must be from 0 to 1"),
        (NAVIGATION, {"disturbance": float("nan")}, "disturbance must be from 0 to 1"),
        (NAVIGATION, {"disturbance": "0.2"}, "disturbance"),
        (NAVIGATION, {"disturbance": True}, "disturbance"),
        (NAVIGATION, {"displacement": -1}, "displacement must be from 0"),
        (NAVIGATION, {"drift_every": 0}, "drift_every must be from 1"),
        (NAVIGATION, {"layout": 1.5}, "layout"),
        (NAVIGATION, {"layout": 2**64}, "layout must be from 0"),
        (NAVIGATION, {"size": (600, 0)}, "size must be from 1"),
        (NAVIGATION, {"size": 600}, "size"),
        (NAVIGATION, {"observation": "lidar"}, "observation.*rays"),
        (NAVIGATION, {"start": (1, 2, 3, 4)}, "start"),
        (NAVIGATION, {"start": "wall"}, "start"),
        (NAVIGATION, {"target": (float("inf"), 0)}, "target must be finite"),
        (NAVIGATION, {"noise": 0}, "unknown setting 'noise'"),
        (NAVIGATION, {"map": 7}, "map"),
        (NAVIGATION, {"faults": 7}, "faults"),
        (KHEPERA, {"map": "blokcs"}, "blocks"),
        (KHEPERA, {"noise": -1}, "noise must be from 0 to 10"),
        (KHEPERA, {"start": "corner"}, "start.*anywhere"),
        (KHEPERA, {"sensor_model": "real"}, "sensor_model.*measured"),
        # Settings that could have no effect
        (NAVIGATION, {"scale": 2}, "scale"),
        (KHEPERA, {"size": (500, 500)}, "size"),
        (KHEPERA, {"layout": 3}, "layout"),
        (KHEPERA, {"gap": 3}, "gap"),
        (KHEPERA, {"map": "box", "disturbance": 0.5}, "disturbance"),
        (KHEPERA, {"map": "box", "drift_every": 5}, "drift_every"),
        (KHEPERA, {"map": "box", "displacement": 50}, "displacement"),
        (KHEPERA, {"drift_every": 5}, "drift_every"),
    ],
    ids=str,
)
def test_a_bad_setting_is_named_in_one_line(door, env_id, settings, message):
    with pytest.raises(ValueError, match=message) as error:
        DOORS[door](env_id, **settings).reset(seed=0)
    assert "\n" not in str(error.value)


def test_numpy_values_are_plain_settings():
    given = {"layout": np.int64(2), "disturbance": np.float32(0.5), "target": np.array([300, 200])}
    config = gym.make(NAVIGATION, **given).unwrapped.task
    assert config == TASKS[NAVIGATION](layout=2, disturbance=0.5, target=(300, 200))


@pytest.mark.parametrize("env_id", TASKS)
def test_a_config_survives_json(env_id):
    world = Map((400, 300), [Polygon.rectangle(0, 0, 30, 30)], [Disc((200, 150), 20)])
    faults = [{"kind": "stuck", "sensor": [0], "start": [1, 5]}]
    config = TASKS[env_id](map=world, disturbance=1, faults=faults)
    stored = json.loads(json.dumps(config.to_dict(), allow_nan=False))
    expected = trace("single", env_id, {"map": world, "disturbance": 1, "faults": faults})
    np.testing.assert_array_equal(trace("single", env_id, stored), expected)
