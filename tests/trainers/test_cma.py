import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA_V1, LIDAR, NAVIGATION
from tests.trainers.small import column, result, steps_shown
from trainers import load_champion, load_policy, resume, train
from trainers.cli import main
from trainers.runs.checkpoint import Checkpoint
from trainers.runs.folder import RunFolder

SMALL = {"population": 8, "starts": 3, "warm_up": 2, "episodes": 2, "max_episode_steps": 50}


def small_run(out, generations=4, **options):
    return train("cma", out=out, generations=generations, **SMALL | options)


@pytest.mark.parametrize("diagonal", [False, True])
def test_a_break_after_every_generation_changes_nothing(diagonal):
    whole = small_run("whole", diagonal=diagonal, threads=1)
    part = small_run("part", 1, diagonal=diagonal, threads=2)
    for generations in 2, 3, 4:
        resume("part", generations=generations)
    assert result(part.folder) == result(whole.folder)
    assert steps_shown(part.folder) == list(range(4))


def test_it_learns_to_follow_walls():
    run = train(
        "cma", out="run", generations=30, population=32, accidents=[], warm_up=10, episodes=2
    )
    assert run.champion.held_out["reward_per_step"] > 0.6
    assert run.champion.held_out["wall_covered"] > 0.3


@pytest.mark.parametrize("recurrent", [False, True])
def test_a_mirrored_network_swaps_its_wheels_in_a_mirrored_world(recurrent):
    policy = small_run("run", 1, recurrent=recurrent).champion.policy()
    policy.reset([0, 0])
    turns = []
    for seen in np.random.default_rng(0).uniform(0, 0.2, (10, 8)):
        own, mirrored = policy.act(np.array([seen, seen[[5, 4, 3, 2, 1, 0, 7, 6]]]))
        assert own == pytest.approx(mirrored[::-1], abs=1e-4)
        turns.append(own[0] - own[1])
    assert np.ptp(turns) > 0.1


def test_it_learns_in_a_users_env():
    run = train("cma", env=lambda: gym.make("CartPole-v1", 100), generations=8, episodes=1, units=2)
    assert run.champion.held_out["return"] > 80


@pytest.mark.parametrize("env_id", [NAVIGATION, LIDAR])
def test_each_task_has_a_preset(env_id):
    run = small_run("run", 2, env=env_id)
    assert "success_rate" in run.champion.held_out
    assert load_policy("run").env_id == env_id


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"population": 9},
        {"episodes": 3},
        {"starts": 4},
        {"warm_up": 3},
        {"units": 4},
        {"recurrent": False},
        {"sigma": 0.2},
        {"diagonal": False},
        {"input_gain": 1},
        {"inverse_ranges": True},
        {"memory": [3]},
        {"stuck_after": 2},
        {"stuck_tolerance": 1},
        {"mirror": False},
        {"accidents": []},
        {"accidents": [{"kind": "stuck", "sensor": 4, "value": 0.5}]},
        {"training_range": None},
        {"wall_weight": 0},
        {"faults": [{"kind": "stuck", "sensor": 5, "value": 1}]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_setting_has_an_effect(change):
    usual, changed = small_run("usual"), small_run("changed", **change)
    assert column(usual.folder, "fitness/mean") != column(changed.folder, "fitness/mean")


@pytest.mark.parametrize("damage", [{"mean": np.zeros((3, 5))}, {"sigma": np.full(3, np.nan)}])
def test_a_damaged_checkpoint_is_refused(damage):
    folder = RunFolder(small_run("run", 1).folder)
    Checkpoint(1, folder.load_checkpoint().state | damage).save(folder.checkpoint)
    with pytest.raises(ValueError, match="cannot read"):
        resume("run", generations=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": 200, "diagonal": False}, "switch diagonal on"),
        ({"sampling": True}, "needs Discrete actions"),
        ({"units": 3}, "units must be even"),
        ({"accidents": [{"kind": "rusty"}]}, "accidents: .*unknown kind"),
        ({"env": NAVIGATION, "mirror": True}, "mirror needs a Khepera"),
        ({"env": NAVIGATION, "wall_weight": 1}, "wall_weight needs a Khepera"),
        ({"episodes": 1}, "episodes must be 2 or more"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        small_run("run", **options)


def test_a_vector_env_trains_as_its_id_does():
    stepped = small_run("stepped", 2, env=gym.make_vec(KHEPERA_V1, 48))
    compiled = small_run("compiled", 2, training_range=None)
    assert column(stepped.folder, "fitness/mean") == pytest.approx(
        column(compiled.folder, "fitness/mean")
    )


def test_the_commands_train_show_and_sweep_it(capsys, tmp_path):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    assert main(["train", "cma", "--generations=2", "--out=run", *options]) == 0
    assert main(["show", "run"]) == 0
    assert "12 recurrent tanh units" in capsys.readouterr().out
    settings = "".join(f"{name} = {value}\n" for name, value in SMALL.items())
    (tmp_path / "units.toml").write_text(
        f'algorithm = "cma"\n[grid]\nunits = [2, 4]\n[settings]\ngenerations = 2\n{settings}'
    )
    assert main(["sweep", "units.toml", "--out=swept", "--workers=1"]) == 0
    assert {
        load_champion(p).controller.hidden for p in tmp_path.glob("swept/**/champion.json")
    } == {(2,), (4,)}
