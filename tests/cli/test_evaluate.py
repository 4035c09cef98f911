"""`robust-nav evaluate` and `robust-nav replay`, and the policies that they load."""

import csv
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import trainers
from gym_robust_nav import KHEPERA, evaluate
from gym_robust_nav.robustness import Condition
from gym_robust_nav.robustness.replay import film
from gym_robust_nav.robustness.report.reading import read_episode
from trainers.champion import SHIPPED
from trainers.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"
SUITE = '[[conditions]]\nname = "short"\nsteps = 60\n'
MODULE = """
import gymnasium as gym, numpy as np
ahead = lambda seen: np.ones((len(seen), 2))
push = lambda seen: np.ones(len(seen), int)
boxed = lambda: gym.make("KheperaWallFollow-v1", 40, map="box")
halved = lambda env: gym.wrappers.TransformReward(env, lambda reward: reward / 2)
effort = lambda episode: abs(episode.actions).mean()
"""


def run(command):
    return main(command.split())


def rows(folder):
    with Path(folder, "episodes.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A GNP run, a user's module, and a report on both."""
    folder = tmp_path_factory.mktemp("prepared")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sys, "path", [*sys.path])
        Path("short.toml").write_text(SUITE)
        Path("my_robots.py").write_text(MODULE)
        assert run("train gnp --preset paper --generations 2 --max-episode-steps 50 --out net") == 0
        policies = "net khepera-scripted my_robots:ahead"
        options = "--suite short.toml --episodes 3 --no-learning --exploring True --noise 2"
        assert run(f"evaluate {policies} {options} --out report") == 0
    return folder


@pytest.fixture
def report(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(prepared), *sys.path])
    return Path(shutil.copytree(prepared / "report", "report"))


def test_the_command_gives_the_rows_of_the_python_call(prepared, report):
    def returns(**switches):
        policy = trainers.load_policy(prepared / "net", **switches)
        found = evaluate(policy, None, Condition("short", steps=60), 3, noise=2)
        return [(row["return"], row["path_length"]) for row in found.rows]

    written = [(float(row["return"]), float(row["path_length"])) for row in rows(report)[:3]]
    assert written == returns(learning=False, exploring=True)
    assert returns(learning=False) != written != returns()
    starts = [
        trial["env"]["start"]
        for trial in json.loads((report / "report.json").read_text())["trials"]
    ]
    assert starts == ["fixed", "wall", "wall"]


def test_env_keywords_are_options(report, capsys):
    options = "--size 200 150 --coverage 0.1 --start 30 30 1.5 --layout None --drift-every 50"
    faults = '--faults [{"kind":"bias","sensor":5,"value":0.01}]'
    assert (
        run(f"evaluate nav-scripted {options} {faults} --suite nominal --episodes 2 --out r") == 0
    )
    assert "nav-scripted on nominal-v0" in capsys.readouterr().out
    env = json.loads(Path("r/report.json").read_text())["trials"][0]["env"]
    assert (env["size"], env["start"], env["layout"]) == ([200, 150], [30, 30, 1.5], None)
    assert (env["drift_every"], env["faults"][0]["kind"]) == (50, "bias")
    assert run("replay r --row 1 --frames 3") == 0


@pytest.mark.parametrize(("row", "extra"), [(1, ""), (5, ""), (6, "--policy my_robots:ahead")])
def test_replay_films_any_row_from_another_folder(report, capsys, row, extra):
    assert run(f"replay report --row {row} --frames 4 {extra}") == 0
    assert f"seed {rows(report)[row]['seed']}" in capsys.readouterr().out
    with Image.open(report / f"row-{row}.gif") as gif:
        frames = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    assert len(frames) == 4 and (frames[0] != frames[-1]).any()


def test_replay_picks_the_lowest_score_of_a_table_that_a_spreadsheet_has_saved(report):
    kept = [{**row, "seed": f"{float(row['seed']):.2E}"} for row in rows(report)[5:2:-1]]
    with (report / "episodes.csv").open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, kept[0])
        writer.writeheader()
        writer.writerows(kept)
    assert run("replay report --frames 2") == 0
    worst = min(kept, key=lambda row: float(row["score"]))
    assert [path.name for path in report.glob("*.gif")] == [f"row-{worst['row']}.gif"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate", "at least one policy"),
        ("evaluate gp-robst", "did you mean 'gp-robust'"),
        ("evaluate nav-scripted nav-scripted", "given twice"),
        ("evaluate nav-scripted khepera-scripted", "is for KheperaWallFollow-v1"),
        ("evaluate nav-scripted --observation paper", 'needs observation="rays"'),
        ("evaluate nav-scripted --noise 2", "unknown setting 'noise'"),
        ("evaluate nav-scripted --disturbance 0.5", "no effect"),
        ("evaluate nav-scripted --out report", "overwrites nothing"),
        ("evaluate nav-scripted --suite absent.toml", "absent.toml"),
        ("evaluate my_robots:ahead", "give env_id"),
        ("evaluate my_robots:astern", "cannot import the policy my_robots:astern"),
        ("evaluate report/summary.csv", "cannot read"),
        ("evaluate a=gnp-paper a=gnp-robust", "trained on different envs"),
        ("evaluate a=gnp-paper b=gnp-paper", "given twice"),
        ("evaluate a=absent*", "no such file or folder"),
        ("evaluate nav-scripted --trajectories 1", "give --out"),
        ("evaluate nav-scripted --keywords [1]", "must be a JSON object"),
        ("evaluate nav-scripted --wrappers my_robots:absent", "cannot import the wrapper"),
        ("evaluate nav-scripted --data .", "no effect"),
        ("replay .", "not a report's folder"),
        ("replay report --row 9", "from 0 to 8"),
        ("replay report --row 6", "runs code"),
        ("replay report --row 3 --policy my_robots:ahead", "did not repeat"),
        ("replay report --row 3 --frames 1", "frames must be"),
        ("replay report --row 3 --out film.png", "must end in .gif"),
        ("replay report --row 3 --out old.gif", "exists"),
    ],
)
def test_mistakes_get_one_line(report, capsys, command, message):
    Path("old.gif").write_text("mine")
    assert run(command) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(report.glob("*.gif")) and Path("old.gif").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("report.json", '"format": 2', '"format": 3'),
        ("report.json", '"env_id": "', '"env_id": "my_robots:'),
        ("report.json", '"noise"', '"render_mode"'),
        ("report.json", "}", ""),
        ("episodes.csv", "return", "prize"),
        ("episodes.csv", "\n3,", "\n33,"),
    ],
)
def test_a_damaged_report_is_named(report, capsys, name, old, new):
    (report / name).write_text((report / name).read_text().replace(old, new))
    assert run("replay report --row 3") == 2
    assert f"cannot read {report / name}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("separator", "encoding"), [(";", "cp1252"), ("\t", "utf-8"), ("\t", "utf-16")]
)
def test_replay_reads_other_separators_and_decimal_commas(report, separator, encoding):
    kept = [{key: cell.replace(".", ",") for key, cell in row.items()} for row in rows(report)[:6]]
    with (report / "episodes.csv").open("w", newline="", encoding=encoding) as file:
        writer = csv.DictWriter(file, kept[0], delimiter=separator)
        writer.writeheader()
        writer.writerows(row | {"policy": "réseau"} for row in kept)
    assert run("replay report --frames 2") == 0


@pytest.mark.parametrize(
    ("task", "row"), [("navigation", 1), ("khepera", 0), ("khepera", 3), ("ros", 0), ("ros", 1)]
)
def test_a_report_of_the_first_format_replays(report, monkeypatch, task, row):
    """Of the ROS maps, one is translucent and one is raw and negated. Both now read otherwise."""
    monkeypatch.setitem(SHIPPED, "gnp-robust", SHIPPED["gnp-paper"])  # as if it were retrained
    shutil.copytree(FIXTURES / f"{task}-report-v1", "old")
    assert run(f"replay old --row {row} --frames 2") == 0


@pytest.mark.parametrize("row", [0, 3])
def test_a_report_of_the_second_format_replays_the_networks_that_it_holds(report, row):
    shutil.copytree(FIXTURES / "lidar-report-v2", "old")
    assert run(f"replay old --row {row} --frames 2") == 0


def test_a_report_replays_after_its_run_has_gone(prepared, report):
    shutil.copytree(prepared / "net", "copy")
    assert run("evaluate copy --suite nominal --episodes 2 --out r") == 0
    shutil.rmtree("copy")
    assert run("replay r --frames 2") == 0


def test_a_policy_whose_rounding_varies_with_its_batch_replays(report):
    class Rounding:
        def __call__(self, seen):
            return np.ones((len(seen), 2)) - 1e-3 * np.linspace(0, len(seen), len(seen))[:, None]

    evaluate(Rounding(), KHEPERA, Condition("short", steps=20), 5, batch_size=3, out="r")
    for row in range(5):
        assert film(read_episode("r", row), Rounding(), 2)


def test_a_sweeps_folder_and_named_groups_are_methods(report, capsys):
    Path("grid.toml").write_text(
        'algorithm = "gnp"\npreset = "paper"\nseeds = 2\n[settings]\ngenerations = 1\n'
        "population = 8\nmax_episode_steps = 20\n[grid]\nlearning = [true, false]\n"
    )
    assert run("sweep grid.toml --out grid --workers 1") == 0
    options = "khepera-scripted --suite nominal --episodes 2 --start wall"
    assert run(f"evaluate grid {options} --out a") == 0
    named = "off=grid/runs/learning=false* on=grid/runs/learning=true,seed=0"
    assert run(f"evaluate {named} on=grid/runs/learning=true,seed=1 {options} --out b") == 0
    assert [row["return"] for row in rows("a")] == [row["return"] for row in rows("b")]
    assert [row["method"] for row in rows("b")[::4]] == ["off", "on", "khepera-scripted"]
    assert "too few seeds" in capsys.readouterr().out and run("replay b --row 6 --frames 2") == 0

    found = evaluate(trainers.load_methods("grid"), None, "nominal", 2, start="wall")
    assert [row["return"] for row in found.rows] == [float(row["return"]) for row in rows("a")[:8]]
    assert list(found.methods) == ["learning=false", "learning=true"]
    assert min(found.training_steps.values()) >= 8 * 20


def test_a_users_env_wrappers_and_metrics_are_options_that_a_replay_needs_again(report, capsys):
    env = "--env my_robots:boxed --wrappers my_robots:halved"
    options = "--metrics my_robots:effort --trajectories 1 --suite nominal --episodes 2 --noise 0"
    assert run(f"evaluate khepera-scripted {env} {options} --out r") == 0
    with np.load("r/trajectories.npz") as saved:
        assert float(rows("r")[0]["effort"]) == pytest.approx(abs(saved["0/actions"]).mean())
        assert saved["0/rewards"].shape == (40,) and saved["0/rewards"].max() == 0.5
    assert run("replay r --frames 2") == 2 and "never picks code" in capsys.readouterr().err
    assert run(f"replay r --frames 2 {env}") == 0


def test_the_command_takes_any_id(report, capsys):
    options = '--env CartPole-v1 --keywords {"sutton_barto_reward":true} --episodes 2 --out r'
    assert run(f"evaluate my_robots:push {options}") == 0
    assert "sensor 3 dead" in capsys.readouterr().out
    assert {row["return"] for row in rows("r")} == {"-1.0"}
    assert run("replay r") == 2 and "only tasks can be filmed" in capsys.readouterr().err
