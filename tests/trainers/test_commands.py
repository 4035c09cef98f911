"""`robust-nav train`, `resume` and `show`."""

import dataclasses
import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from gym_robust_nav._native import kernel
from gym_robust_nav.task import TASKS
from tests.trainers.small import TRAINERS, arguments, each_algorithm, each_preset, result, small_run
from trainers.cli import main
from trainers.cli.progress import progress_bar


@each_preset
def test_the_command_equals_the_function(algorithm, preset, capsys):
    faults = [{"kind": "stuck", "sensor": 1}]
    words = f"--preset {preset} --generations 3 --seed 7 --out run --coverage 0.05 --layout None"
    given = [*words.split(), "--start", "100", "100", "1", "--faults", json.dumps(faults)]
    assert main(["train", algorithm, *arguments(algorithm), *given]) == 0
    options = {"seed": 7, "coverage": 0.05, "layout": None, "start": (100, 100, 1)}
    run = small_run(algorithm, "same", preset, faults=faults, **options)
    assert result(Path("run")) == result(run.folder)
    said = capsys.readouterr()
    assert f"held-out score: {run.champion.describe_scores()}" in said.out
    assert "tensorboard --logdir run" in said.out
    assert "generation 3/3" in said.err
    assert main(["resume", "run"]) == 0
    assert "already finished" in capsys.readouterr().out


@each_algorithm
def test_help_lists_every_setting_and_keyword(algorithm, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["train", algorithm, "--help"])
    trainer, said = TRAINERS[algorithm], capsys.readouterr().out
    for owner in trainer.settings_class, TASKS[trainer.env_id]:
        for field in dataclasses.fields(owner):
            assert f"--{field.name.replace('_', '-')}" in said


@each_algorithm
def test_show_prints_text_and_graphviz(algorithm, capsys):
    controller = small_run(algorithm, "run").champion.controller
    assert main(["show", "run"]) == 0
    assert capsys.readouterr().out.endswith(f"\n{controller.text()}\n")
    assert main(["show", "run/champion.json", "--graphviz"]) == 0
    source = capsys.readouterr().out
    assert source == f"{controller.graphviz()}\n"
    if shutil.which("dot"):
        drawn = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True)
        assert (drawn.returncode, drawn.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("trian", "unknown command 'trian'"),
        ("train gq", "unknown algorithm 'gq'"),
        ("train --seed 1", "name the algorithm first"),
        ("train gp --sed 1", "Did you mean --seed?"),
        ("train gp --seed x", "--seed"),
        ("train gp --seed", "--seed"),
        ("train gp --seed -1", "seed must be"),
        ("train gp --threads x", "--threads: invalid literal"),
        ("train gp --preset", "--preset"),
        ("train gp --preset best", "unknown preset 'best'"),
        ("train gp --faults {", "--faults"),
        ("train gp --faults 5", "fault"),
        ("train gp --observation z", "--observation"),
        ("train gp --disturbance nan", "disturbance"),
        ("train gp --map 'new\nline.png'", "line.png"),
        ("train gp --out file", "file is a file"),
        ("train gp --out file/run", "file"),
        ("train gnp --env CartPole-v1 --noise 0", "--noise"),
        ("train gnp --env CartPol-v1", "CartPole"),
        ("resume", "DIR"),
        ("resume nowhere", "nowhere holds no run"),
        ("show nowhere", "no such file or folder"),
        ("show .", "champion.json: there is no such file"),
        ("show file", "not JSON"),
    ],
)
def test_each_error_is_one_line(command, message, capsys):
    Path("file").write_text("text")
    assert main(shlex.split(command)) == 2
    said = capsys.readouterr()
    (line,) = said.err.splitlines()
    assert line.startswith("robust-nav: ")
    assert message in line
    assert not said.out
    assert [path.name for path in Path().iterdir()] == ["file"]


def test_the_bar_says_when_it_waits_for_the_compiler(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")

    def one():
        return 1

    for cold in True, False:
        with progress_bar("generation"):
            kernel(one)()
        assert ("compiling" in capsys.readouterr().err) == cold
