"""The lidar task's reports: its metrics, its suites, and BARN on tiny worlds of the tests' own."""

import dataclasses
import math

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import LIDAR, evaluate
from gym_robust_nav.maps import Map
from gym_robust_nav.robustness import Condition
from gym_robust_nav.robustness.replay import film
from gym_robust_nav.robustness.report.comparison import MEAN
from gym_robust_nav.robustness.report.reading import read_episode
from gym_robust_nav.tasks.lidar import barn
from gym_robust_nav.tasks.lidar.baseline import ScriptedDriver
from tests.maps.test_gazebo import POST, link, model, pose
from tests.robustness.paths_oracle import bounds
from trainers import load_policy
from trainers.cli import main


def ahead(share):
    return lambda observations: np.tile([share, 0.0], (len(observations), 1))


def test_the_metrics_of_an_arrival_a_contact_and_a_time_out():
    conditions = [
        Condition("arrives", {"start": (1, 2, 0)}),
        Condition("crashes", {"start": (1, 2, math.pi)}),
        Condition("is late", {"start": (1, 2, 0)}, steps=50),
    ]
    report = evaluate(ahead(1), LIDAR, conditions, 1, map=Map((5, 4)), target=(4.01, 2))
    names = "success", "contact", "time_out", "time", "spl"
    # It arrives after 2.76 m, which takes 126 steps of 0.022 m.
    expected = [(1, 0, 0, 12.6, 2.76 / 2.772), (0, 1, 0, math.nan, 0), (0, 0, 1, math.nan, 0)]
    for row, values in zip(report.rows, expected, strict=True):
        assert [row[name] for name in names] == pytest.approx(values, nan_ok=True)


def test_a_contact_counts_however_long_the_other_episodes_go_on():
    rows = evaluate(ahead(1), LIDAR, "nominal", 30, max_episode_steps=100).rows
    env = gym.make(LIDAR, max_episode_steps=100)
    for row in rows:
        env.reset(seed=row["seed"])
        while not any((outcome := env.step([1, 0]))[2:4]):
            pass
        assert (row["contact"], row["time_out"]) == (outcome[4]["collided"], not outcome[2])
    assert 5 < sum(row["contact"] for row in rows) < 25


@pytest.mark.parametrize(("kind", "episodes"), [("rooms", 10), ("thicket", 1)])
def test_shortest_paths_go_round_generated_shapes_and_through_people(kind, episodes):
    settings = {"map": kind, "robot": "jackal", "people": 6, "target_distance": (4, 8)}
    rows = evaluate(ScriptedDriver(), None, "nominal", 40, **settings).rows
    env, detours = gym.make(LIDAR, **settings).unwrapped, []
    for row in [row for row in rows if row["success"]][:episodes]:
        env.reset(seed=row["seed"])
        start, target = env.world.from_frame([env.pose[:2], env.target])
        world = dataclasses.replace(env.world, obstacles=(), start=start, target=target)
        least, most = bounds(world.scaled(100), 21)  # The widest disc inside it, in centimetres.
        assert least - 0.1 <= 100 * (row["shortest_path"] + 0.25) <= most + 0.1
        detours.append(least / 100 - math.dist(start, target))
    assert len(detours) == episodes and max(detours) > 0.02


def test_every_condition_of_the_usual_suites_changes_the_episodes():
    report = evaluate(ScriptedDriver(), suite="all", episodes=4, max_episode_steps=40)
    assert len(report.suites) == 5
    for suite in report.suites.values():
        returns = [trial.outcomes["return"].sum() for trial in suite["lidar-scripted"]]
        assert len(set(returns)) >= len(returns) - 1  # Two people may stay out of sight.


def test_the_baseline_drives_whichever_robot_it_is_given(tmp_path):
    own = {"robot": "jackal", "beams": 100, "map": "thicket"}
    conditions = [Condition("other", own), Condition("usual")]
    report = evaluate(ScriptedDriver(), None, conditions, 8, out=tmp_path / "report")
    alone = evaluate(ScriptedDriver(**own), None, "nominal", 8)
    assert report.trial("other").outcomes["return"] == pytest.approx(
        alone.trials[0].outcomes["return"]
    )
    assert min(report.estimate(trial).mean for trial in report.trials) > 0.5
    assert len(film(read_episode(tmp_path / "report", 0), ScriptedDriver(), 2)) == 2


def test_beside_a_trained_policy_the_baseline_drives_that_ones_robot_in_its_worlds():
    report = evaluate([ScriptedDriver(), load_policy("ppo-jackal")], None, "nominal", 2)
    scripted, trained = report.trials
    assert scripted.task == trained.task
    assert scripted.task.robot == "jackal"


@pytest.mark.parametrize("robot", ["jackal", '{"radius": 0.2, "max_speed": 1}'])
def test_the_command_line_takes_a_robot(robot, tmp_path):
    options = ["--suite", "nominal", "--episodes", "1", "--out", str(tmp_path / "report")]
    main(["evaluate", "lidar-scripted", "--robot", robot, *options])
    assert read_episode(tmp_path / "report", 0).trial.env["robot"] in (
        "jackal",
        {"radius": 0.2, "max_speed": 1},
    )


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """Of its three worlds, the last has a post in the way. The second has a longer path."""
    monkeypatch.setattr(barn, "TEST_WORLDS", [0, 6, 12])
    folder = tmp_path / "jackal_helper/worlds/BARN"
    (folder / "path_files").mkdir(parents=True)
    for number, x, cells in (
        (0, -4, [(15.5, 0)]),
        (6, -4, [(15.5, 0), (55.5, 0)]),
        (12, -2.25, [(15.5, 0)]),
    ):
        places = enumerate([(-4.5, 0), (0, 9), (x, 7)])
        posts = "".join(model(f"post{i}", pose(*place), link(POST)) for i, place in places)
        text = f"<sdf version='1.6'><world name='default'>{posts}</world></sdf>"
        (folder / f"world_{number}.world").write_text(text)
        np.save(folder / f"path_files/path_{number}.npy", cells)
    return tmp_path


@pytest.mark.parametrize(("share", "time"), [(1, 4.8), (0.2, 22.6), (0.06, 75.1)])
def test_the_barn_score(clone, share, time):
    report = evaluate(ahead(share), LIDAR, "barn", data=clone)
    references = np.array([10, 2.075 + 6 + math.hypot(6, 7.925)]) / 2
    scores = [*references / np.clip(time, 2 * references, 8 * references), 0]
    assert [report.estimate(trial).mean for trial in report.trials] == pytest.approx(scores, 0.005)
    assert report.trials[0].outcomes["time"] == pytest.approx(time, abs=0.11)
    assert len(report.rows) == 30


def test_barn_allows_100_seconds(clone):
    report = evaluate(ahead(0.04), LIDAR, "barn", 1, data=clone, dt=0.25)
    assert report.rows[0]["steps"] == 400 and report.rows[0]["time_out"]


def test_barn_counts_each_world_once_however_many_episodes_it_has(clone):
    noise = [{"kind": "slip", "value": 0.01}]
    reports = [evaluate(ahead(1), LIDAR, "barn", n, data=clone, faults=noise) for n in (2, 40)]
    few, many = (each.comparisons["barn-v0"].scores["<lambda>"][MEAN] for each in reports)
    assert few == many and few.n == 3 and few.low < 0.15 < few.mean == pytest.approx(1 / 3)
    text = " ".join(reports[0].as_text().split())
    assert "3 worlds" in text and "success 66.7% [" in text and "world 6" not in text
    assert "not a Gazebo score" in text


def test_a_barn_report_can_be_saved_and_replayed(clone):
    data, out = clone / "jackal_helper/worlds/BARN", clone / "report"
    evaluate([ScriptedDriver(), ahead(1)], None, "barn", 2, data=data, out=out)
    assert len(film(read_episode(out, 4), ScriptedDriver(), 2)) == 2


@pytest.mark.parametrize("name", ["world_6.world", "path_files/path_6.npy"])
def test_barn_names_a_missing_file(clone, name):
    (clone / "jackal_helper/worlds/BARN" / name).unlink()
    with pytest.raises(ValueError, match=name):
        evaluate(ahead(1), LIDAR, "barn", data=clone)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(path.read_bytes().replace(b"{", b"n", 1)),
        lambda path: np.save(path, np.zeros(3, "i4,i4")),
        lambda path: np.save(path, np.full((2, 2), 1e308)),
    ],
)
def test_barn_names_a_damaged_path_file(clone, spoil):
    spoil(clone / "jackal_helper/worlds/BARN/path_files/path_0.npy")
    with pytest.raises(ValueError, match=r"path_0\.npy"):
        evaluate(ahead(1), LIDAR, "barn", data=clone)
