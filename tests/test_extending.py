"""A user's task, reward, fault and trainer work everywhere, with no change to the package."""

import ast
import importlib
import json
import re
import runpy
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import trainers
from gym_robust_nav import KHEPERA, KHEPERA_V1, NAVIGATION, evaluate
from gym_robust_nav.faults import Noise, SensorFault, register_fault
from gym_robust_nav.faults.base import KINDS
from gym_robust_nav.maps import Map
from gym_robust_nav.multi_agent import parallel_env
from gym_robust_nav.tasks import register_task
from gym_robust_nav.tasks.khepera import Khepera
from gym_robust_nav.wrappers import BreakSensors
from tests.multi_agent.checkers import checkers
from tests.trainers.small import column, play, read, result, small_run, steps_shown, stop_after
from trainers import imports
from trainers.cli import main
from trainers.fitness import CompiledEvaluator
from trainers.gp.controller import Programs, is_papers_task
from trainers.runs.checkpoint import Checkpoint
from trainers.trainer import TRAINERS

ROOT = Path(__file__).parents[1]
LONGEST = {"own_task": 120, "own_reward": 35, "own_fault": 35, "own_trainer": 80}
DELIVERY, CAREFUL = "Delivery-v0", "CarefulNav-v0"
YARD = {"map": Map((200, 120)), "coverage": 0.05}
CEM = {"population": 20, "episodes": 2, "max_episode_steps": 60}


@pytest.fixture(scope="module", autouse=True)
def examples():
    """They are registered for this file's tests alone."""
    registers = gym.registry, KINDS, TRAINERS
    before = [dict(each) for each in registers]
    yield {name: runpy.run_path(str(ROOT / f"examples/{name}.py")) for name in LONGEST}
    for register, content in zip(registers, before, strict=True):
        register.clear()
        register.update(content)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    yield
    imports.imported.clear()


def python(*arguments):
    done = subprocess.run([sys.executable, "-B", *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("name", LONGEST)
def test_an_example_is_short_uses_documented_names_and_runs(name, capsys):
    path, manual = ROOT / f"examples/{name}.py", (ROOT / "docs/extending.md").read_text("utf-8")
    assert len(path.read_text().splitlines()) <= LONGEST[name]
    for node in ast.walk(ast.parse(path.read_text())):
        used = []
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gym_robust_nav"):
            used = [node.module, *(each.name for each in node.names)]
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in ("rng", "trainers"):
            used = [node.attr]
        assert [each for each in used if not re.search(rf"`[^`\n]*\b{each}\b", manual)] == []
    kinds, registered = dict(KINDS), dict(TRAINERS)
    KINDS.pop("dust"), TRAINERS.pop("cem")
    try:
        runpy.run_path(str(path), run_name="__main__")
    finally:
        KINDS.update(kinds), TRAINERS.update(registered)
    assert re.search(r"\d\.\d", capsys.readouterr().out)


def test_the_task_keeps_its_state_and_reaches_its_target():
    env = gym.make(DELIVERY, map=Map((200, 120)), battery=300)
    check_env(env.unwrapped, skip_render_check=True)
    env.reset(seed=0, options={"pose": (30, 60, 0), "target": (106, 60)})
    steps = [env.step(np.ones(2)) for _ in range(21)]
    assert [step[2] for step in steps] == [False] * 20 + [True]
    assert steps[-1][4]["is_success"]
    assert steps[-1][0][-3:] == pytest.approx([1, 0, 1 - 63 / 300])
    assert sum(step[1] for step in steps) == pytest.approx(1.63)
    assert steps[-1][0][[0, 15]] == pytest.approx(60 / 80)


def test_the_carts_corners_stop_it_at_a_wall():
    env = gym.make(DELIVERY, map=Map((200, 120)), speed=0.25)
    env.reset(seed=0, options={"pose": (180, 60, 0), "target": (30, 60)})
    for _ in range(100):
        env.step(np.ones(2))
    assert 193.5 <= env.unwrapped.pose[0] <= 194  # Its circle would stop at 192.8.


def test_the_vector_env_equals_single_envs():
    native, singles = (
        gym.make_vec(DELIVERY, 5, mode, battery=40, **YARD)
        for mode in ("vector_entry_point", "sync")
    )
    assert np.array_equal(native.reset(seed=3)[0], singles.reset(seed=3)[0])
    endings = 0
    for actions in np.random.default_rng(0).uniform(-0.5, 1, (100, 5, 2)):
        ours, theirs = native.step(actions)[:4], singles.step(actions)[:4]
        assert all(map(np.array_equal, ours, theirs))
        endings += ours[2].sum()
    assert endings >= 10


def test_several_carts_share_a_world():
    env = parallel_env(DELIVERY, 3, **YARD)
    checkers.parallel_api_test(env, 60)
    observations, _ = env.reset(seed=0)
    assert len({each.tobytes() for each in observations.values()}) == 3


def test_the_task_is_drawn():
    env, frames = gym.make(DELIVERY, render_mode="rgb_array", map=Map((200, 120))), []
    for x in 50, 150:
        env.reset(seed=0, options={"pose": (x, 60, 0), "target": (100, 20)})
        frames.append(env.render())
    changed = (frames[0] != frames[1]).any(axis=2)
    height, width = changed.shape
    row = changed[int(0.45 * height)]  # It crosses both bodies.
    assert row[int(0.24 * width)] and row[int(0.73 * width)] and not row[int(0.1 * width)]


def test_faults_reach_the_tasks_sensors_and_wheels():
    def first_step(*faults):
        env = gym.make(DELIVERY, map=Map((200, 120)), faults=faults)
        env.reset(seed=0, options={"pose": (100, 60, 0), "target": (30, 60)})
        return env.step(np.ones(2))[0], env.unwrapped.pose

    (sound, straight), (blind, _) = first_step(), first_step({"kind": "stuck", "sensor": "all"})
    assert sound[:16].all() and not blind[:16].any() and np.array_equal(sound[16:], blind[16:])
    weak = {"kind": "weak_wheel", "wheel": "left", "fraction": 0.5}
    assert (straight[2], first_step(weak)[1][2]) == pytest.approx((0, 1.5 / 8))


def test_the_task_trains_compiled_and_is_evaluated_with_its_own_metric():
    run = trainers.train("cem", env=DELIVERY, generations=12, population=60, **YARD)
    policy, env = run.champion.policy(), trainers.TrainingEnv(DELIVERY, YARD)
    report = evaluate(policy, suite="nominal", episodes=40)
    assert np.mean([row["success"] for row in report.rows]) > 0.6
    assert all(0 <= row["charge"] < 1 for row in report.rows) and "charge" in str(report)

    evaluator = env.evaluator(40)
    assert isinstance(evaluator, CompiledEvaluator)
    evaluator.begin(report.seeds)
    returns = [play(policy, gym.make(DELIVERY, **YARD), int(seed))[0] for seed in report.seeds]
    assert evaluator.run(policy.controller)["score"][0].tolist() == returns
    assert [row["return"] for row in report.rows] == pytest.approx(returns)
    assert len(evaluate(policy, suite="all", episodes=2).suites) == 4
    assert small_run("gnp", "gnp", None, env=DELIVERY, **YARD).champion.env_id == DELIVERY


def test_a_changed_reward_reaches_gp_whose_shortcuts_switch_off():
    room = {"size": (140, 120), "coverage": 0.15, "bump_cost": 2.0}
    run = small_run("gp", "run", env=CAREFUL, **room)
    env = trainers.TrainingEnv(CAREFUL, run.champion.env_settings, 300)
    assert not is_papers_task(env.task) and env.task.observation == "paper"

    trees = Checkpoint.load(run.folder / "checkpoint.npz").state["ranked"]
    evaluator = env.evaluator([trainers.Setup(disturbance=0), *[trainers.Setup()] * 3])
    evaluator.draw(0)
    results = evaluator.run(Programs(trees, env.task).controller)
    assert np.array_equal(results["steps"], results["simulated"])
    assert column(run.folder, "fitness/best")[-1] == pytest.approx(results["score"].mean(1).max())

    bumper = trainers.load_champion("gp-paper").controller.from_dict({"tree": "move"})
    evaluator.begin(np.arange(4, dtype=np.uint64))
    score = evaluator.run(Programs(bumper.symbols[None], env.task).controller)["score"][0, 1]
    assert score == play(bumper.policy(), gym.make(CAREFUL, 300, **room), 1)[0] < -200
    assert evaluate(run.champion.policy(), NAVIGATION, "nominal", 2).env_id == NAVIGATION


def test_a_changed_reward_keeps_gnps_recipe():
    @register_task
    class Paid(Khepera):
        env_id = "Paid-v0"
        reward = staticmethod(lambda params, robot, observation: 2.0)

    run = small_run("gnp", "run", "robust", env="Paid-v0")
    assert json.loads(Path("run/config.json").read_text())["settings"]["mirror"]
    assert column(run.folder, "fitness/mean") == [200] * 3


def test_the_fault_works_as_a_keyword_in_a_wrapper_and_in_training():
    dust, pose = {"kind": "dust", "sensor": 2, "rate": 0.1, "shake": 0, "start": 3}, (935, 500, 0)
    keywords = {"map": "box", "start": pose, "noise": 0}
    by_keyword = gym.make(KHEPERA_V1, faults=[dust], **keywords)
    for env in by_keyword, BreakSensors(gym.make(KHEPERA_V1, **keywords), [dust]):
        clean = env.reset(seed=0)[0][2]
        readings = [env.step(np.zeros(2))[0][2] / clean for _ in range(5)]
        assert readings == pytest.approx([1, 1, 0.9, 0.81, 0.729])
    dusty, sound = (
        small_run("gnp", str(len(faults)), faults=faults)
        for faults in ([dust | {"sensor": "all"}], [])
    )
    assert result(dusty.folder)[1] != result(sound.folder)[1]


def test_the_benchmarks_copies_do_what_the_built_in_ones_do():
    outside = importlib.import_module("benchmarks.outside")

    def episodes(env_id, **keywords):
        env = trainers.TrainingEnv(env_id, keywords, 100)
        return env.evaluator(20).run(trainers.load_policy("gnp-paper").controller)["score"]

    assert episodes("OwnKhepera-v0") == pytest.approx(episodes(KHEPERA), rel=1e-3)
    assert np.array_equal(episodes("OwnReward-v0"), episodes(KHEPERA))
    own, usual = (
        episodes(KHEPERA, faults=[kind("all", 0.1)]) for kind in (outside.OwnNoise, Noise)
    )
    assert np.array_equal(own, usual) and not np.array_equal(own, episodes(KHEPERA))


def test_the_trainer_resumes_exactly_and_gives_the_same_in_a_users_env(capsys):
    whole = trainers.train("cem", out="whole", generations=5, threads=1, **CEM)
    trainers.train("cem", out="part", generations=2, threads=2, **CEM)
    assert result(trainers.resume("part", generations=5).folder) == result(whole.folder)
    assert steps_shown(Path("part")) == list(range(5))
    own = trainers.train("cem", env=gym.make_vec(KHEPERA_V1, 7), generations=5, **CEM)
    assert result(own.folder)[1] == result(whole.folder)[1]
    assert own.champion.held_out == whole.champion.held_out
    assert trainers.train("cem", env="Pendulum-v1", generations=1, **CEM).champion.held_out
    assert main(["show", "whole"]) == 0 and "weights" in capsys.readouterr().out

    data = json.loads(Path("whole/champion.json").read_text())
    for key, value in ("values", [[1.0]]), ("dtype", "object"), ("values", [[1], []]):
        spoiled = data["controller"] | {"weights": data["controller"]["weights"] | {key: value}}
        Path("bad.json").write_text(json.dumps(data | {"controller": spoiled}))
        with pytest.raises(ValueError, match=r"cannot read bad\.json"):
            trainers.load_policy("bad.json")


def test_a_trainer_needs_no_kernel_and_may_keep_any_arrays_and_data(monkeypatch):
    """Like a library's optimiser, it steps an env itself and has a state of many parts."""

    @dataclass
    class Constant(trainers.Individual):
        speed: float

        def policy(self, learning=True, exploring=None):
            class Policy:
                def reset(_, seeds):
                    pass

                def act(_, observations, rewards):
                    return np.full((len(observations), 2), self.speed)

            return Policy()

    @trainers.register_trainer
    class Walk(trainers.Trainer):
        name, individual_class = "walk", Constant
        state_names = "moments", "rate", "log"
        moments, rate, log = None, np.float32(0.1), {"steps": [], "best": None}

        def step(self, generation, generator):
            envs = self.env.vector_env(3)
            self.moments = envs.reset(seed=generation)[0] + generator.random() * generation
            self.rate = self.rate * np.float32(0.9)
            self.log = {"steps": [*self.log["steps"], generator.random()], "best": 2**70}
            return {"loss": self.moments.sum() * self.rate + sum(self.log["steps"])}

        def champion(self):
            return Constant(float(self.rate))

    monkeypatch.setattr("trainers.evolve._SECONDS_BETWEEN_CHECKPOINTS", -1)
    whole = trainers.train("walk", generations=4, max_episode_steps=9)
    with pytest.raises(KeyboardInterrupt):
        trainers.train("walk", out="a", generations=4, max_episode_steps=9, progress=stop_after(2))
    assert result(trainers.resume("a").folder) == result(whole.folder)
    assert evaluate(trainers.load_policy("a"), suite="nominal", episodes=2).rows[0]["steps"] == 9

    Walk.state_names = ("env",)
    with pytest.raises(ValueError, match="must be arrays or JSON data"):
        trainers.train("walk", generations=1, max_episode_steps=9)


def test_a_trainer_that_lacks_a_part_or_takes_a_name_is_refused():
    whole = {"name": "new", "individual_class": object, "step": print, "champion": print}
    for parts, message in [
        *(({k: v for k, v in whole.items() if k != name}, name) for name in whole),
        (whole | {"name": "gp"}, "is taken"),
    ]:
        with pytest.raises(ValueError, match=message):
            trainers.register_trainer(type("New", (trainers.Trainer,), parts))


def test_one_option_brings_a_users_modules_to_every_command_and_to_workers():
    Path("sweep.toml").write_text(
        f'algorithm = "cem"\nenv = "{DELIVERY}"\nsuite = "nominal"\nepisodes = 2\n'
        "[settings]\ngenerations = 2\npopulation = 10\nmax_episode_steps = 20\n"
        'faults = [{ kind = "dust", sensor = 0 }]\n[grid]\nspeed = [1, 2]'
    )
    modules = [f"--import={ROOT}/examples/own_{name}.py" for name in ("task", "fault", "trainer")]
    command = "-m", "trainers.cli"
    code, said = python(*command, *modules, "sweep", "sweep.toml", "--workers=1")
    assert code == 0, said
    rows = read("runs/sweep/results.csv")
    assert [row["speed"] for row in rows] == ["1", "2"] and all(row["suite/mean"] for row in rows)

    run = f"runs/sweep/{rows[0]['run']}"
    for missing, name in enumerate([DELIVERY, "dust", "cem"]):
        code, said = python(*command, *modules[:missing], *modules[missing + 1 :], "show", run)
        assert code == 2 and repr(name) in said and "--import MODULE" in said
    code, said = python(*command, *modules, "resume", run, "--generations=3")
    assert code == 0 and "own_trainer.py show" in said
    for line in (
        f"train cem --env {DELIVERY} --speed 1 --population 10 --generations 1 --out run",
        "evaluate run --suite nominal --episodes 2 --battery 50 --out report",
        "replay report --frames 2",
    ):
        assert main(line.split()) == 0
    assert {row["charge"] for row in read("report/episodes.csv")} == {"0.0"}


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("run/config.json", "resume run --generations 2"),
        ("run/champion.json", "show run"),
        ("run/champion.json", "evaluate run --suite nominal --episodes 1"),
        ("sweep.toml", "sweep sweep.toml --workers 1"),
    ],
)
def test_a_file_never_imports_a_module(file, command, capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "named_by_a_file", raising=False)
    Path("named_by_a_file.py").write_text("open('imported', 'w').close()")
    small_run("gnp", "run", generations=1)
    Path("sweep.toml").write_text(
        f'algorithm = "gnp"\npreset = "paper"\nenv = "{KHEPERA}"\n'
        "[settings]\ngenerations = 1\npopulation = 4\nmax_episode_steps = 5"
    )
    Path(file).write_text(Path(file).read_text().replace(KHEPERA, f"named_by_a_file:{KHEPERA}"))
    assert main(command.split()) == 2
    assert "--import MODULE" in capsys.readouterr().err and not Path("imported").exists()
    assert main(["--import", "named_by_a_file", *command.split()]) == 0


USERS_TASK = """
import gymnasium as gym, numpy as np, parts
from gym_robust_nav.tasks import register_task
from gym_robust_nav.tasks.khepera import Khepera

@register_task
class Edited(Khepera):
    env_id = "Edited-v0"

    @staticmethod
    def reward(params, robot, observation):
        return 1000.0 + parts.helper()

def reward():
    env = gym.make("Edited-v0")
    env.reset(seed=0)
    return env.step(np.zeros(2))[1]
"""
USERS_PARTS = "CONSTANT = 10\n\ndef helper():\n    return 100 + CONSTANT\n"
EDITS = [
    ("edited.py", "1000.0", "2000.0", 2110),
    ("parts.py", "100 +", "200 +", 2210),
    ("parts.py", "= 10", "= 20", 2220),
]


def test_an_edit_to_any_file_reaches_the_next_process():
    Path("edited.py").write_text(USERS_TASK)
    Path("parts.py").write_text(USERS_PARTS)
    for file, old, new, expected in [("parts.py", "", "", 1110), *EDITS]:
        Path(file).write_text(Path(file).read_text().replace(old, new))
        assert python("-c", "import edited; print(edited.reward())") == (0, f"{expected}.0\n")


def test_compiled_code_outlasts_the_name_of_its_module():
    Path("parts.py").write_text(USERS_PARTS)
    for name in "edited", "renamed":
        Path(f"{name}.py").write_text(USERS_TASK)
        assert python("-c", f"import {name}; print({name}.reward())") == (0, "1110.0\n")
        Path(f"{name}.py").unlink()


def test_an_edit_in_a_running_process_reaches_the_next_env(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("edited.py").write_text(USERS_TASK)
    Path("parts.py").write_text(USERS_PARTS)
    edited = importlib.import_module("edited")
    assert edited.reward() == 1110
    for file, old, new, expected in EDITS:
        Path(file).write_text(Path(file).read_text().replace(old, new))
        importlib.reload(sys.modules[Path(file).stem])
        assert edited.reward() == expected
    edited.parts.CONSTANT = 10
    assert edited.reward() == 2210


def test_a_change_between_making_an_env_and_stepping_it_spoils_no_later_env():
    table = np.random.default_rng().random(2)  # So no earlier run has cached this code.

    @register_task
    class Tabled(Khepera):
        env_id = "Tabled-v0"
        reward = staticmethod(lambda params, robot, observation: table[1])

    def reward(env):
        env.reset(seed=0)
        return env.step(np.zeros(2))[1]

    first, early = table[1], gym.make("Tabled-v0")
    table[1] = 7
    assert reward(early) in (first, 7) and reward(gym.make("Tabled-v0")) == 7
    table[1] = first
    assert reward(gym.make("Tabled-v0")) == first


def test_an_edit_to_a_faults_effect_or_a_controller_reaches_the_next_use():
    @register_fault
    @dataclass(frozen=True)
    class Level(SensorFault):
        kind = "level"
        effect = staticmethod(lambda reading, fault, now: level)

    def act(agent, observation, reward, action):
        action[0] = level

    for level in 0.25, 0.5:
        assert gym.make(KHEPERA_V1, faults=[Level(0)]).reset(seed=0)[0][0] == level
        policy = trainers.Interface(1, (0,), False).policy(
            trainers.Controller(act, np.zeros((1, 1)))
        )
        assert policy.act(np.zeros((1, 1))) == level


PRICES = {"bump": 1.0}


def misspells(params, robot, observation):
    return robot.sped


def misspells_later(params, robot, observation):
    if robot.steps > 5:
        return robot.sped
    return 0.0


def reads_too_far(params, robot, observation):
    return observation[8]


def forgets_to_return(params, robot, observation):
    robot.x + 1


def uses_a_dict(params, robot, observation):
    return PRICES["bump"]


def makes_an_array(params, robot, observation):
    return (2 * observation).sum()


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        (misspells, "Faulty.reward fails: there is no field 'sped'"),
        (misspells_later, rf"\.py, line {misspells_later.__code__.co_firstlineno + 2}\).*'sped'"),
        (reads_too_far, "Faulty.reward fails: index 8 is out of bounds"),
        (forgets_to_return, "Faulty.reward fails: it returns no number"),
        (uses_a_dict, "cannot compile uses_a_dict .*'PRICES'"),
        (makes_an_array, "cannot compile makes_an_array .*cannot make an array"),
    ],
)
def test_a_mistake_in_a_task_gets_one_readable_line(reward, message):
    parts = {"env_id": "Faulty-v0", "reward": staticmethod(reward)}
    register_task(type("Faulty", (Khepera,), parts))
    with pytest.raises(ValueError, match=message) as error:
        gym.make("Faulty-v0").reset(seed=0)
    assert "\n" not in str(error.value) and len(str(error.value)) < 300


def test_a_mistake_in_a_fault_or_a_controller_is_named():
    @register_fault
    @dataclass(frozen=True)
    class Misspelt(SensorFault):
        kind = "misspelt"
        effect = staticmethod(lambda reading, fault, now: fault.valeu)

    def act(agent, observation, reward, action):
        action[2] = 1

    with pytest.raises(ValueError, match=r"cannot compile .*Misspelt.*no field 'valeu'"):
        gym.make(KHEPERA_V1, faults=[Misspelt(0)]).reset(seed=0)
    with pytest.raises(ValueError, match="controller act fails: index 2 is out of bounds"):
        trainers.TrainingEnv(KHEPERA, {}).evaluator(1).run(
            trainers.Controller(act, np.ones((1, 1)))
        )
