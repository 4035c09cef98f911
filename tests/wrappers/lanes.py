"""Runs two envs side by side, through episodes that end at different times."""

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

from gym_robust_nav import KHEPERA, NAVIGATION

LANES = 5
SHORT = {
    NAVIGATION: {"max_episode_steps": 24, "start": (548, 360)},  # some arrive, and some do not
    KHEPERA: {"max_episode_steps": 24, "disturbance": 1.0},
}
FAULTS = [
    {"kind": "delay", "sensor": [2, 5], "steps": 3},
    {"kind": "frozen", "sensor": 4, "start": [0, 9], "stop": [10, 20]},
    {"kind": "noise", "sensor": [2, 3, 5], "value": 0.1},
    {"kind": "stuck", "sensor": "random", "value": 0.5, "start": [2, 12]},
    {"kind": "bias", "sensor": 0, "value": 0.25, "stop": 6},
    {"kind": "gain", "sensor": 5, "value": 0.5, "start": 3},
    {"kind": "drift", "sensor": 1, "value": 0.01},
    {"kind": "dropout", "sensor": 2, "probability": 0.3},
]
DRAWN_FAULTS = [
    {"kind": "action_delay", "steps": [0, 4], "chance": 0.7, "start": [0, 8]},
    {"kind": "burst", "sensor": "random", "width": 3, "value": [0.5, 1], "probability": 0.2},
    {"kind": "one_of", "faults": FAULTS, "chance": 0.9},
    {"kind": "noise", "sensor": "all", "value": [0, 0.1], "chance": 0.5},
    {"kind": "spike", "sensor": [1, 4], "probability": [0.1, 0.5], "stop": [5, 30]},
    {"kind": "delay", "sensor": "random", "steps": [1, 9]},
]
KEYWORD_FAULTS = {
    NAVIGATION: [{"kind": "misaligned", "sensor": "random", "value": [-1, 1], "start": [0, 9]}],
    KHEPERA: [
        {"kind": "misaligned", "sensor": "all", "value": [-1, 1], "chance": 0.6},
        {"kind": "slip", "value": [0.1, 0.9], "chance": 0.6},
        {"kind": "weak_wheel", "wheel": "random", "fraction": [0.3, 1], "start": [0, 9]},
    ],
}


def native(env_id, mode, **settings):
    return gym.make_vec(env_id, LANES, autoreset_mode=mode, **settings)


def synchronous(env_id, mode, wrappers=None, copy=True, **settings):
    keywords = {"autoreset_mode": mode, "copy": copy}
    return gym.make_vec(env_id, LANES, "sync", keywords, wrappers, **settings)


def random_actions(space, shape, seed=0):
    """Mostly ahead, so that robots get somewhere."""
    chance = np.random.default_rng(seed)
    if isinstance(space, gym.spaces.Box):
        return chance.uniform(-0.3, 1, (*shape, *space.shape)).astype(np.float32)
    return chance.integers(space.n, size=shape) * (chance.random(shape) < 0.6)


def actions_for(env, steps):
    return random_actions(env.single_action_space, (steps, env.num_envs))


def assert_same(ours, theirs):
    """Exactly equal, down to types and dtypes."""
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        for key in ours:
            assert_same(ours[key], theirs[key])
    elif isinstance(ours, tuple | list) or getattr(ours, "dtype", None) == np.dtype(object):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert np.asarray(ours).dtype == np.asarray(theirs).dtype
        assert np.array_equal(ours, theirs), (ours, theirs)


def assert_same_lanes(ours, theirs, mode, options=None):
    """Equal through three or more episodes a lane, with seeded and unseeded masked resets."""

    def reset(seed=None, **options):
        results = [env.reset(seed=seed, options=dict(options)) for env in (ours, theirs)]
        assert_same(*results)

    reset(seed=7)
    reset(seed=[2**40, None, 3, 3, None])
    episodes, staggered = np.zeros(LANES, int), False
    for step, actions in enumerate(actions_for(ours, 130)):
        results = ours.step(actions)
        assert_same(results, theirs.step(actions))
        ended = results[2] | results[3]
        episodes += ended
        staggered |= ended.any() and not ended.all()
        if ended.any() and (mode is AutoresetMode.DISABLED or step % 3 == 0):
            reset(reset_mask=ended)
        if step in (4, 50):
            reset(100 if step == 4 else None, reset_mask=np.arange(LANES) % 2 == 1, **options or {})
    assert staggered and episodes.min() >= 3
