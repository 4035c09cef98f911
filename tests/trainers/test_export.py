"""Exported controllers act as their Python policies do, over whole episodes."""

import ctypes
import dataclasses
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnx
import onnxruntime
import pytest

import trainers.neural
from gym_robust_nav import KHEPERA_V1, LIDAR, NAVIGATION
from gym_robust_nav.task import TASKS
from trainers import Inputs, Network, load_champion, load_policy
from trainers.champion import SHIPPED, Champion
from trainers.cli import main
from trainers.neural.dead_beams import Lidar

GCC = ["gcc", "-std=c99", "-Wall", "-Werror", "-pedantic", "-O2", "-shared", "-fPIC"]
SEEDS = 0, 2**63 + 5
DEAD = [{"kind": "stuck", "sensor": 5, "start": 300}]
NETWORKS = {
    "recurrent": (KHEPERA_V1, {"hidden": (8,), "recurrent": True}),
    "linear": (KHEPERA_V1, {"hidden": ()}),
    "means": (LIDAR, {"hidden": (20, 12), "inverse": (0, 64), "decays": (0.5, 0.9)}),
    "both": (KHEPERA_V1, {"hidden": (9, 5), "recurrent": True, "decays": (0.8,)}),
    "stuck": (KHEPERA_V1, {"hidden": (8,), "recurrent": True, "stuck_after": 2}),
    "zeroed": (KHEPERA_V1, {"hidden": (8,), "stuck_after": 2, "stuck_tolerance": 0.01}),
    "greedy": ("CartPole-v1", {"hidden": ()}),
    "sampling": (NAVIGATION, {"hidden": (4,), "sampling": True}),
}
SHIPPED_NETWORKS = [name for name in SHIPPED if not name.startswith(("gp", "gnp"))]
each_network = pytest.mark.parametrize("name", [*NETWORKS, *SHIPPED_NETWORKS])


def saved_network(name):
    """The source of a shipped champion, or of a new one with random weights."""
    if name in SHIPPED:
        return name
    env_id, options = NETWORKS[name]
    env, options = gym.make(env_id), dict(options)
    scaling = {key: options.pop(key) for key in ("inverse", "decays") if key in options}
    stuck = {key: options.pop(key) for key in list(options) if key.startswith("stuck")}
    inputs = Inputs.for_space(env.observation_space, **scaling)
    inputs = dataclasses.replace(inputs, offset=np.linspace(0, 0.2, len(inputs.scale)))
    network = Network.for_spaces(env.observation_space, env.action_space, inputs=inputs, **options)
    network = network.with_parameters(np.random.default_rng(0).normal(0, 0.3, network.size))
    network = dataclasses.replace(network, **stuck)
    Champion("cma", env_id, {}, 1, {"return": 0}, network).save(Path("champion.json"))
    return "champion.json"


def episode(policy, seed, **keywords):
    """Each step's observation, the reward before it, and the policy's action."""
    env = gym.make(policy.env_id, **policy.env_settings | keywords)
    policy.reset([seed])
    observation, reward, ends = env.reset(seed=seed)[0], 0.0, [False]
    while not any(ends):
        action = policy.act(observation[None], np.array([reward]))[0]
        yield observation, reward, action
        observation, reward, *ends, _ = env.step(action)


def build(source, *options, also=()):
    assert main(["export", source, "--to", "c", "--out", "out", *options]) == 0
    subprocess.run([*GCC, "-Iout", "out/controller.c", *also, "-o", "out.so", "-lm"], check=True)
    return ctypes.CDLL(str(Path("out.so").absolute()))


def dirty_state():
    """A reset must not count on zeros."""
    return ctypes.create_string_buffer(b"\xff" * 100_000)


def assert_c_agrees(library, policy, tolerance, **keywords):
    state, seen = dirty_state(), set()
    for seed in SEEDS:
        library.controller_reset(state, ctypes.c_uint64(seed))
        for observation, reward, expected in episode(policy, seed, **keywords):
            action = np.full(np.size(expected), np.nan, np.float32)
            library.controller_act(state, observation.ctypes, ctypes.c_float(reward), action.ctypes)
            assert np.abs(action - expected).max() <= tolerance
            seen.add(action.tobytes())
    assert len(seen) > 1


@pytest.mark.parametrize("name", ["gp-paper", "gp-robust"])
def test_a_program_in_c_acts_exactly_alike(name):
    assert_c_agrees(build(name), load_policy(name), 0)


@pytest.mark.parametrize("name", ["gnp-paper", "gnp-robust"])
@pytest.mark.parametrize(
    ("options", "switches"),
    [
        ([], {}),
        (["--no-learning"], {"learning": False}),
        (["--exploring", "False"], {"exploring": False}),
    ],
)
def test_gnp_in_c_learns_and_explores_exactly_alike(name, options, switches):
    assert_c_agrees(build(name, *options), load_policy(name, **switches), 0, faults=DEAD)


@each_network
def test_a_network_in_c_acts_alike(name):
    source = saved_network(name)
    assert_c_agrees(build(source), load_policy(source), 1e-4)


def open_onnx(source, *options):
    assert main(["export", source, "--to", "onnx", "--out", "out", *options]) == 0
    onnx.checker.check_model("out/controller.onnx", full_check=True)
    session = onnxruntime.InferenceSession("out/controller.onnx")
    return session, np.zeros((1, session.get_inputs()[1].shape[1]), np.float32)


@each_network
def test_a_network_in_onnxruntime_acts_alike(name):
    source = saved_network(name)
    session, empty = open_onnx(source, "--exploring", "False")
    for seed in SEEDS:
        memory = empty
        for observation, _, expected in episode(load_policy(source, exploring=False), seed):
            given = {"observation": observation[None], "memory": memory}
            action, memory = session.run(["action", "next_memory"], given)
            assert np.abs(action[0] - expected).max() <= 1e-4


def test_dead_beams_are_filled_in_exactly_alike_in_c_and_in_onnxruntime():
    """The network only copies its inputs, so any wrong beam shows."""
    values = gym.spaces.Box(-np.inf, np.inf, (20,))
    network = Network.for_spaces(values, values, ())
    network = dataclasses.replace(network, stuck_after=3, lidar=Lidar(16, -2, 0.25, 0.1, 0.4))
    network.layers()[0][0][:] = np.eye(20)
    Champion("ppo", None, {}, 1, {"return": 0}, network).save(Path("champion.json"))
    library, state, policy = build("champion.json"), dirty_state(), network.policy()
    session, memory = open_onnx("champion.json")
    library.controller_reset(state, ctypes.c_uint64(0))
    policy.reset([0])
    generator, seen, action = np.random.default_rng(0), *np.ones((2, 1, 20), np.float32)
    for _ in range(500):
        np.copyto(seen, generator.uniform(-0.2, 2, 20).clip(0, 1), where=generator.random(20) < 0.3)
        library.controller_act(state, seen.ctypes, ctypes.c_float(0), action.ctypes)
        in_onnx, memory = session.run(None, {"observation": seen, "memory": memory})
        np.testing.assert_array_equal([action, in_onnx], [policy.act(seen)] * 2)


def test_a_recurrent_network_in_onnxruntime_never_drifts():
    session, empty = open_onnx("cma-robust")
    policy, memory = load_policy("cma-robust"), empty.repeat(200, axis=0)
    envs = gym.make_vec(KHEPERA_V1, 200, faults=[DEAD[0] | {"sensor": "random"}])
    observations, _ = envs.reset(seed=0)
    policy.reset(range(200))
    for _ in range(1_000):
        actions, memory = session.run(None, {"observation": observations, "memory": memory})
        expected = policy.act(observations)
        assert np.abs(actions - expected).max() <= 1e-5
        observations = envs.step(expected)[0]


def test_a_sampling_network_in_onnx_gives_its_probabilities():
    session, memory = open_onnx(source := saved_network("sampling"))
    observation, policy = np.full((1, 10), 0.5, np.float32), load_policy(source)
    [chances] = session.run(["probabilities"], {"observation": observation, "memory": memory})
    policy.reset(range(20_000))
    drawn = np.bincount(policy.act(observation.repeat(20_000, axis=0))) / 20_000
    np.testing.assert_allclose(chances[0], drawn, atol=0.015)


def test_the_example_turns_a_laser_scan_into_the_policys_command():
    class Twist(ctypes.Structure):
        _fields_ = ("linear", ctypes.c_float), ("angular", ctypes.c_float)

    source, limits = saved_network("means"), np.array([0.22, 2.84])
    library = build(source, also=[Path(__file__).parents[2] / "examples/laser_scan.c"])
    library.drive.restype = Twist
    library.controller_reset(state := dirty_state(), ctypes.c_uint64(0))
    for observation, _, expected in episode(load_policy(source), 0):
        # As a TurtleBot3's does, this scan begins straight ahead, and has more beams.
        ranges = np.full(128, 0.2, np.float32)
        ranges[::2] = np.roll(np.where(observation < 1, 3.5 * observation, np.inf)[:64], 32)
        goal = map(ctypes.c_float, 10 * observation[64] * observation[65:67])
        odometry = Twist(*observation[67:] * limits)
        twist = library.drive(state, ranges.ctypes, 128, ctypes.c_float(0), *goal, odometry)
        np.testing.assert_allclose([twist.linear, twist.angular], expected * limits, atol=1e-4)


def test_the_header_has_the_units_of_the_champions_own_robot():
    champion = load_champion(saved_network("means"))
    dataclasses.replace(champion, env_settings={"robot": "jackal", "dt": 0.05}).save(Path("j.json"))
    build("j.json")
    header = " ".join(Path("out/controller.h").read_text().replace("\n *", " ").split())
    for words in "lasts 0.05 s", "over 5 m", "-2.356194 + 0.074800 i rad", "Multiply it by 2 m/s":
        assert words in header


def test_a_users_text_stays_a_comment(monkeypatch):
    text = "*/ int oops; /* ??/\n#error *\\\n/ \u202e \0 {braces} */*/"
    monkeypatch.setattr(TASKS[KHEPERA_V1], "legend", lambda _: {text: text})
    assert_c_agrees(build("gnp-robust"), load_policy("gnp-robust"), 0)
    code = subprocess.check_output(["gcc", "-std=c99", "-E", "out/controller.h"], text=True)
    assert "oops" in Path("out/controller.h").read_text() and "oops" not in code


def test_an_edited_file_is_not_replaced_unasked(capsys):
    arguments = ["export", "gp-paper", "--out", "out"]
    assert main(arguments) == main(arguments) == 0
    Path("out/controller.c").write_text("mine")
    assert main(arguments) == 2 and "--force" in capsys.readouterr().err
    assert Path("out/controller.c").read_text() == "mine"
    assert main([*arguments, "--force"]) == 0


def test_onnx_says_what_it_needs(capsys, monkeypatch):
    assert main(["export", "gp-paper", "--to", "onnx", "--out", "out"]) == 2
    assert "only a neural network" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, f"{trainers.neural.__name__}.to_onnx", raising=False)
    assert main(["export", saved_network("linear"), "--to", "onnx", "--out", "out"]) == 2
    assert "pip install onnx" in capsys.readouterr().err and not Path("out").exists()
