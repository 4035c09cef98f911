"""Users' own envs are stepped as they are, in every form and autoreset mode."""

import functools
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import TransformReward

from gym_robust_nav import KHEPERA, NAVIGATION, evaluate
from gym_robust_nav.envs.single import RobotEnv
from gym_robust_nav.faults import Stuck
from gym_robust_nav.maps import Disc, Map
from gym_robust_nav.tasks.khepera import Khepera
from gym_robust_nav.wrappers import BreakSensors, vector
from tests.trainers.small import (
    SMALL,
    column,
    each_algorithm,
    each_preset,
    play,
    result,
    small_run,
    stop_after,
)
from trainers import load_policy, resume, train
from trainers.cli import main
from trainers.env import TrainingEnv
from trainers.fitness import Setup
from trainers.gp.controller import Programs
from trainers.gp.program import Program
from trainers.runs.checkpoint import Checkpoint
from trainers.runs.config import RunConfig

ROOM = Map((90, 60), obstacles=[Disc((35, 16), 6)], start=(20, 30, 0), target=(50, 30))
IDS = {"gp": NAVIGATION, "gnp": KHEPERA}
KEYWORDS = {"gp": {"map": ROOM, "disturbance": 1}, "gnp": {"start": "wall"}}
FAULTS = {"gp": [Stuck(sensor=1, value=1)], "gnp": [Stuck(sensor=(4, 5), value=0)]}
SHORT = {"generations": 2, "max_episode_steps": 50}


def make(algorithm):
    return gym.make(IDS[algorithm], **KEYWORDS[algorithm])


def make_vec(algorithm, **options):
    return gym.make_vec(IDS[algorithm], 23, **KEYWORDS[algorithm], **options)


def broken(algorithm):
    return BreakSensors(make(algorithm), FAULTS[algorithm])


def broken_lanes(algorithm, mode):
    return vector.BreakSensors(make_vec(algorithm, autoreset_mode=mode), FAULTS[algorithm])


def outcome(run):
    """GP's fitness on a user's env differs by a constant, so it is left out."""
    parents = Checkpoint.load(run.folder / "checkpoint.npz").state["ranked"][:5].tobytes()
    return parents, run.champion.controller.to_dict(), run.champion.held_out


FORMS = {
    "env": broken,
    "function": lambda algorithm: functools.partial(broken, algorithm),
    **{f"native {m.value}": functools.partial(broken_lanes, mode=m) for m in AutoresetMode},
    **{
        f"sync {mode.value}": lambda algorithm, mode=mode: gym.vector.SyncVectorEnv(
            [lambda: broken(algorithm)] * 5, autoreset_mode=mode
        )
        for mode in AutoresetMode
    },
}


@each_algorithm
@pytest.mark.parametrize("form", FORMS)
def test_a_wrapper_gives_what_the_same_fault_gives_as_a_keyword(algorithm, form):
    own = small_run(algorithm, "own", env=FORMS[form](algorithm), **SHORT)
    options = SHORT | KEYWORDS[algorithm]
    assert outcome(own) == outcome(small_run(algorithm, "b", faults=FAULTS[algorithm], **options))
    assert outcome(own) != outcome(small_run(algorithm, "healthy", **options))


@each_preset
def test_stepping_a_bare_env_equals_the_compiled_path(algorithm, preset):
    settings = RunConfig.create(algorithm, preset, make_vec(algorithm), SMALL[algorithm]).settings
    options = settings | {"generations": 4, "max_episode_steps": 150}
    own = small_run(algorithm, "own", preset, env=make_vec(algorithm), **options)
    if algorithm == "gp":  # with no fault at all, more programs count as repeats of each other
        options["faults"] = [{"kind": "gain", "sensor": 0, "value": 1}]
    compiled = small_run(
        algorithm, "compiled", preset, env=IDS[algorithm], **options, **KEYWORDS[algorithm]
    )
    assert outcome(own) == outcome(compiled)
    assert all(score > 0 for score in own.champion.held_out.values())


def test_a_subclass_and_a_registered_wrapper_are_honoured(monkeypatch):
    class Paid(RobotEnv):
        def __init__(self):
            super().__init__(task=Khepera)

        def step(self, action):
            observation, _, *rest = super().step(action)
            return observation, 2.0, *rest

    spec = TransformReward(gym.make(KHEPERA), lambda _: 2.0).spec
    spec.id = "Paid-v0"
    monkeypatch.setitem(gym.registry, spec.id, spec)
    for name, env in {"class": Paid, "object": Paid(), "id": "Paid-v0"}.items():
        run = small_run("gnp", name, env=env, **SHORT)
        assert column(run.folder, "fitness/mean") == [100, 100]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("mode", ["sync", "async", "vector_entry_point"])
def test_the_limit_and_the_world_are_found_inside_any_vector_env(mode):
    envs = gym.make_vec(f"gym_robust_nav:{NAVIGATION}", 2, mode, max_episode_steps=1_234, layout=3)
    made = TrainingEnv(envs, {}, None, 1)
    made.close()
    assert (made.step_limit, made.task.layout, envs.closed) == (1_234, 3, False)
    envs.close()


def test_max_episode_steps_may_exceed_a_registered_limit():
    options = {"population": 4, "validation_episodes": 1, "max_episode_steps": 230}
    scores = small_run("gnp", "run", env="Pendulum-v1", generations=1, **options).champion.held_out
    assert scores["return"] / scores["reward_per_step"] == pytest.approx(230)


def test_the_undisturbed_world_does_not_outlast_its_episode():
    waiting = Programs(Program.from_dict({"tree": "isnearer?"}).symbols[None], None).controller
    envs = make_vec("gp")
    evaluator = TrainingEnv(envs, {}, 2, 1).evaluator([Setup(disturbance=0)])
    evaluator.begin(np.ones(1, np.uint64))
    evaluator.run(waiting, [0, 0, 0])
    assert np.array_equal(envs.reset(seed=1)[0], make_vec("gp").reset(seed=1)[0])


def test_a_run_on_an_own_env_resumes_only_in_that_env():
    whole = small_run("gp", "whole", env=make_vec("gp"), **SHORT)
    with pytest.raises(KeyboardInterrupt) as stop:
        small_run("gp", "part", env=make_vec("gp"), progress=stop_after(1), **SHORT)
    assert stop.value.__notes__ == ["To go on: trainers.resume('part', env=...)"]
    with pytest.raises(ValueError, match=r"trainers\.resume\(folder, env="):
        resume("part")
    with pytest.raises(ValueError, match="other keywords"):
        resume("part", env=gym.make_vec(NAVIGATION, 2))
    assert result(resume("part", env=make_vec("gp")).folder) == result(whole.folder)


def test_its_champion_is_tested_without_the_wrappers_only_on_request(capsys):
    small_run("gp", "run", env=broken_lanes("gp", "NextStep"), **SHORT)
    policy = load_policy("run")
    assert policy.env_id is None
    assert Map.from_dict(policy.env_settings["map"]) == ROOM
    with pytest.raises(ValueError, match="does not name its environment"):
        evaluate(policy)
    assert len(evaluate(policy, NAVIGATION, "nominal", 2, path_ratio=False).rows) == 2
    assert main(["show", "run"]) == 0
    assert "trained on a user's own env" in capsys.readouterr().out


@pytest.mark.parametrize("env_id", ["CartPole-v1", "Pendulum-v1"])
def test_the_command_trains_and_resumes_on_other_peoples_envs(env_id):
    options = ["--population=8", "--max-episode-steps=20", "--validation-episodes=2"]
    for name, generations in ("whole", 3), ("part", 2):
        run = [f"--env={env_id}", f"--out={name}", f"--generations={generations}"]
        assert main(["train", "gnp", *run, *options]) == 0
    assert main(["resume", "part", "--generations=3"]) == 0
    assert result(Path("part")) == result(Path("whole"))
    policy, env = load_policy("part"), gym.make(env_id)
    policy.reset([0])
    assert policy.env_id == env_id
    assert policy.act(env.reset(seed=0)[0][None], np.zeros(1))[0] in env.action_space
    assert play(policy, env, 0)[1] > 1


def test_gnp_balances_the_cart_pole_in_fresh_episodes():
    policy = train("gnp", env="CartPole-v1", generations=40, threads=1).champion.policy()
    assert np.mean([play(policy, gym.make("CartPole-v1"), seed)[0] for seed in range(10)]) > 300


def locked_env():
    env = gym.make("CartPole-v1")
    env.unwrapped.lock = threading.Lock()
    return env


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (locked_env(), {}, "cannot be copied"),
        (functools.cache(locked_env), {}, "a new gymnasium.Env each time"),
        (lambda: "CartPole-v1", {}, "a new gymnasium.Env each time"),
        (locked_env, {"noise": 0}, "give it when you make your env"),
        (lambda: TransformReward(locked_env(), lambda _: np.nan), {}, "reward that is NaN"),
    ],
)
def test_an_env_that_cannot_be_trained_on_is_refused(env, options, message):
    with pytest.raises(ValueError, match=message):
        train("gnp", env=env, population=4, generations=1, **options)
