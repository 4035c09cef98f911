"""Whole runs: they learn, repeat, keep their seeds apart and honour every setting."""

import dataclasses
import json
import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.task import TASKS
from tests.maps.grids import cells, image, write
from tests.trainers.small import (
    TRAINERS,
    column,
    each_algorithm,
    each_preset,
    events,
    play,
    result,
    small_run,
)
from trainers import load_policy, resume, train
from trainers.fitness import CompiledEvaluator

# Each is a change, or a pair: what it needs in order to matter, and the change.
WORLD = {
    "map": {"map": "maze"},
    "scale": ({"map": "maze"}, {"scale": 0.7}),
    "size": ({"map": "field"}, {"size": (900, 700)}),
    "coverage": {"coverage": 0.1},
    "gap": ({"coverage": 0.1}, {"gap": 16}),
    "layout": ({"coverage": 0.1}, {"layout": 1}),
    "disturbance": ({"coverage": 0.1}, {"disturbance": 0.9}),
    "displacement": ({"coverage": 0.1, "disturbance": 1}, {"displacement": 30}),
    "drift_every": ({"coverage": 0.1, "disturbance": 1}, {"drift_every": 3}),
    "faults": {"faults": [{"kind": "stuck", "sensor": 1, "value": 1}]},
    "start": {"start": (100, 100, 1)},
    "training_range": {"training_range": (0.5, 0.6)},
    "sensor_range": {"sensor_range": (0.7, 1.2)},
}


def changes(algorithm):
    """The settings and keywords that must show in the metrics."""
    trainer = TRAINERS[algorithm]
    for field in dataclasses.fields(trainer.settings_class):
        if field.name not in ("generations", "validation_episodes", "count_walls"):
            yield field.name, field
    for field in dataclasses.fields(TASKS[trainer.env_id]):
        # A program reads only what both observations have, and these maps have a single floor.
        if field.name not in ("observation", "floor"):
            yield field.name, field


def other_value(field, value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, float):
        return 0.5 if value != 0.5 else 0.25
    return value + 1 if value < (field.metadata["high"] or np.inf) else value - 1


@pytest.mark.parametrize(
    ("algorithm", "name", "field"),
    [pytest.param(a, *change, id=f"{a}-{change[0]}") for a in TRAINERS for change in changes(a)],
)
def test_each_setting_has_an_effect_in_some_preset(algorithm, name, field):
    known = WORLD | {"target": {"target": (300, 40)}, "sensor_model": {"sensor_model": "measured"}}
    base, change = entry if isinstance(entry := known.get(name), tuple) else ({}, entry)
    if algorithm == "gnp" and name in WORLD:
        base = {"start": "wall", **base}

    def differs(preset):
        before = small_run(algorithm, f"{preset}-a", preset, **base).folder
        config = json.loads((before / "config.json").read_text())
        value = (config["settings"] | config["env_settings"])[name]
        changed = base | (change or {name: other_value(field, value)})
        after = small_run(algorithm, f"{preset}-b", preset, **changed).folder
        return result(before)[1] != result(after)[1]

    assert any(map(differs, reversed(TRAINERS[algorithm].presets)))


@each_algorithm
def test_validation_picks_the_champion_and_leaves_training_alone(algorithm):
    runs = [
        [
            small_run(algorithm, f"{seed}-{count}", validation_episodes=count, seed=seed, **options)
            for count in (1, 12)
        ]
        for seed, options in enumerate([{"start": "wall"} if algorithm == "gnp" else {}] * 4)
    ]
    assert all(result(few.folder)[1] == result(many.folder)[1] for few, many in runs)
    assert any(result(few.folder)[0] != result(many.folder)[0] for few, many in runs)


def test_gp_learns_to_arrive():
    options = {"parents": 20, "worlds": 8, "max_episode_steps": 10_000}
    first, last = (small_run("gp", str(n), generations=n, **options) for n in (1, 40))
    best = column(last.folder, "fitness/best")
    assert best == sorted(best, reverse=True)  # the worlds are fixed, and the parents survive
    assert best[-1] < best[0] / 2
    assert last.champion.held_out["success_rate"] > first.champion.held_out["success_rate"] + 0.2


def test_gnp_learns_to_follow_a_wall():
    options = {"population": 60, "max_episode_steps": 200}
    first, last = (small_run("gnp", str(n), generations=n, **options) for n in (1, 60))
    assert last.champion.held_out["return"] > 1.5 * first.champion.held_out["return"] > 0


@each_preset
def test_threads_change_nothing_and_seeds_do(algorithm, preset):
    def run(seed, threads):
        return result(
            small_run(algorithm, f"{seed}-{threads}", preset, seed=seed, threads=threads).folder
        )

    states = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    alone = [run(seed, 1) for seed in (0, 2**32, 2**63 - 1)]
    assert alone[0] == run(0, 2) == run(0, 5)
    assert len({metrics for _, metrics in alone}) == 3
    assert states == (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
    )


@each_preset
def test_training_validation_held_out_and_test_episodes_never_overlap(
    algorithm, preset, monkeypatch
):
    seeds, begin = {}, CompiledEvaluator.begin

    def record(evaluator, given):
        seeds.setdefault(evaluator, set()).update(given.tolist())
        begin(evaluator, given)

    monkeypatch.setattr(CompiledEvaluator, "begin", record)
    small_run(algorithm, "run", preset)
    groups = [*seeds.values(), set(derive_seeds(Purpose.TEST, 2_000, 0).tolist())]
    assert len(groups) >= 4
    assert len(set().union(*groups)) == sum(map(len, groups))


@each_preset
def test_the_saved_champion_repeats_its_held_out_score_in_gymnasium(algorithm, preset):
    room = {"size": (140, 120), "coverage": 0.05, "parents": 10} if algorithm == "gp" else {}
    faults = [{"kind": "noise", "sensor": "random", "value": 0.15}]
    champion = small_run(algorithm, "run", preset, 6, faults=faults, **room).champion
    policy, limit = load_policy("run"), 300 if algorithm == "gp" else 100
    env = gym.make(policy.env_id, limit, **policy.env_settings)
    cycle = 9 if "worst_dead_sensor" in champion.held_out else 1  # healthy, then each sensor
    count = 200 if algorithm == "gp" else 32 * cycle
    seeds = derive_seeds(Purpose.HELD_OUT, count, 0)[::cycle].tolist()
    returns, _, successes = np.mean([play(policy, env, seed) for seed in seeds], axis=0)
    name, score = ("success_rate", successes) if algorithm == "gp" else ("return", returns)
    assert champion.held_out[name] == pytest.approx(score, rel=1e-12)
    assert score > 0


@each_algorithm
def test_a_run_keeps_its_map(algorithm, tmp_path):
    write(tmp_path, "lab.png", image(cells()))
    whole = small_run(algorithm, "whole", generations=4, map="lab.png")
    small_run(algorithm, "part", generations=2, map=tmp_path / "lab.png")
    Path("lab.png").unlink()
    moved = Path("part").rename("moved")
    assert result(resume(moved, generations=4).folder) == result(whole.folder)
    policy = load_policy(moved)
    assert play(policy, gym.make(policy.env_id, 5, **policy.env_settings), 0)[1] == 5


@each_algorithm
def test_tensorboard_gets_the_metrics_a_picture_the_text_and_the_settings(algorithm, pictures):
    folder = small_run(algorithm, "run", preset=None).folder
    board = events(folder)
    tags = (folder / "metrics.csv").read_text().splitlines()[0].split(",")[1:]
    assert {"fitness/best", "fitness/mean", "population/diversity"} <= set(tags)
    for tag in tags:
        shown = [event.tensor_proto for event in board.Tensors(tag)]
        values = [
            np.frombuffer(t.tensor_content, "f4") if t.tensor_content else t.float_val
            for t in shown
        ]
        assert np.ravel(values) == pytest.approx(column(folder, tag), rel=1e-6)
    assert board.Tensors("champion/path")[-1].step == board.Tensors("champion/text")[-1].step == 2
    assert board.PluginTagToContent("hparams")
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text(encoding="utf-8")
    assert [t for t in board.Tags()["tensors"] if f"`{t}`" not in manual and t[0] != "_"] == []


def test_runs_with_no_folder_named_each_get_a_new_one():
    folders = [small_run("gp", None, generations=1).folder.as_posix() for _ in range(2)]
    assert folders == ["runs/gp-paper-seed0", "runs/gp-paper-seed0-2"]


@pytest.mark.parametrize(
    ("algorithm", "options", "message"),
    [
        ("ga", {}, "unknown algorithm 'ga'"),
        ("gp", {"preset": "papr"}, "did you mean 'paper'"),
        ("gp", {"world": 3}, "did you mean 'worlds'"),
        ("gp", {"disturbance": 20}, "disturbance must be from 0 to 1"),
        ("gp", {"threads": 0}, "threads must be"),
        ("gp", {"coverage": 0.9}, "coverage"),
        ("gp", {"map": "missing.png"}, "missing.png"),
        ("gp", {"env": "CartPole-v1"}, "GP needs"),
        ("gp", {"parents": 300, "worlds": 2_000}, "episodes a generation"),
        ("gnp", {"population": 50_000, "episodes": 1_000}, "episodes a generation"),
        ("gnp", {"population": 100_000, "judgment_nodes": 1_000, "sub_nodes": 8}, "population"),
        ("gnp", {"faults": [{"kind": "stuck", "sensor": 8}]}, "sensor"),
        ("gnp", {"env": "Nowhere-v0"}, "cannot make the env 'Nowhere-v0'"),
        ("gnp", {"env": "CartPole-v1", "layout": 1}, "layout"),
        ("gnp", {"env": "Pendulum-v1", "g": object()}, "give a function"),
        ("gnp", {"env": "FrozenLake-v1"}, "flat Box"),
        ("gnp", {"env": 5}, "env must be"),
    ],
)
def test_bad_settings_are_named_before_anything_is_written(algorithm, options, message):
    with pytest.raises(ValueError, match=message):
        train(algorithm, **options)
    assert not list(Path().iterdir())
