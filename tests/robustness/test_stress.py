"""The stress search finds flaws that are planted in scripted policies, and nothing else."""

import json
import shlex
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
import shapely

import trainers
from gym_robust_nav import KHEPERA_V1, LIDAR, NAVIGATION, evaluate, stress
from gym_robust_nav.faults import SensorFault
from gym_robust_nav.faults.base import KINDS
from gym_robust_nav.maps import Disc, Map
from gym_robust_nav.robustness.search.traps import Traps
from trainers.cli import main


class Gauges(gym.Env):
    """Three sensors always read 0.5, and the action 1 earns 1."""

    observation_space, action_space = gym.spaces.Box(0, 1, (3,)), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.full(3, 0.5, np.float32), {}

    def step(self, action):
        return np.full(3, 0.5, np.float32), float(action), False, False, {}


def flawed(seen):
    """It stops if sensor 0 reads a little too much, or if both of the others are dead."""
    in_band = (seen[:, 0] > 0.52) & (seen[:, 0] < 0.54)
    return (~in_band & (seen[:, 1] + seen[:, 2] > 0)).astype(int)


def straight_on(seen):
    return np.zeros(len(seen), int)


def only(patch, *kinds):
    for kind in KINDS.keys() - {*kinds, "one_of"}:
        patch.delitem(KINDS, kind)


def texts(findings):
    return [finding.text for finding in findings]


@pytest.fixture(scope="module")
def gauges(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gauges")
    with pytest.MonkeyPatch.context() as patch:
        only(patch, "stuck", "bias")
        policy = {"<b>flawed": flawed}
        return stress(policy, Gauges, 6, 10, max_episode_steps=3, out=folder), folder


def test_a_narrow_band_of_severity_is_found_although_more_is_harmless(gauges):
    faults = [finding.faults[0] for finding in gauges[0].of("fault")]
    [bias] = [f["value"] for f in faults if (f["kind"], f["sensor"]) == ("bias", 0)]
    assert 0.02 <= bias < 0.03
    assert {f["sensor"] for f in faults} == {0, "all"}


def test_a_fatal_pair_of_harmless_faults_is_found(gauges):
    dead = [text for text in texts(gauges[0].of("pair")) if "dead" in text]
    assert dead == ["sensor 1 dead, with sensor 2 dead"]


def test_the_suite_repeats_every_finding_in_other_episodes(gauges):
    found, folder = gauges
    report = evaluate(flawed, Gauges, folder / "suite.toml", 3, seed=9, max_episode_steps=3)
    means = {trial.condition.name: report.estimate(trial).mean for trial in report.trials}
    assert means == {"healthy": 3} | dict.fromkeys(texts(found), 0)


def test_an_interval_allows_for_an_episode_as_good_as_a_healthy_one(gauges):
    assert all(each.estimate.mean == 0 and each.estimate.high > 0.5 for each in gauges[0])


def test_a_name_stays_text_in_the_page(gauges):
    page = (gauges[1] / "index.html").read_text("utf-8")
    assert "&lt;b&gt;flawed" in page and "<b>" not in page


def test_a_users_kind_is_searched_from_its_mildest_value(monkeypatch):
    @dataclass(frozen=True)
    class Capped(SensorFault):
        kind, mildest = "capped", 1.0
        ceiling: float = 1.0

        @staticmethod
        def effect(reading, fault, now):
            return min(reading, fault.ceiling)

    only(monkeypatch, "stuck")
    monkeypatch.setitem(KINDS, "capped", Capped)
    found = stress(lambda seen: seen[:, 1] > 0.3, Gauges, 8, 10, max_episode_steps=2)
    faults = {(f["kind"], f["sensor"]): f for each in found.of("fault") for f in each.faults}
    assert 0.15 < faults["capped", 1]["ceiling"] <= 0.3
    assert ("capped", 0) not in faults


def test_a_policy_that_ignores_its_sensors_yields_no_sensor_findings():
    found = stress(lambda seen: np.ones((len(seen), 2)), KHEPERA_V1, 1, 200, max_episode_steps=20)
    assert not [each for each in found if all("sensor" in fault for fault in each.faults)]
    assert sum(len(scale.harmless) for scale in found.scales) > 200
    assert "Nothing found. Tried: " in repr(found)


def test_threads_do_not_change_the_findings():
    policy = trainers.load_policy("gnp-robust")
    one, two = (stress(policy, budget=0.6, max_episode_steps=200, threads=n) for n in (1, 2))
    assert len(one) and [f[:4] for f in one] == [f[:4] for f in two]
    assert one.tried == two.tried


def test_a_world_is_shrunk_to_the_one_obstacle_that_matters_and_replays(tmp_path, monkeypatch):
    only(monkeypatch, "stuck")
    radius = gym.make(NAVIGATION).unwrapped.task.radius
    beside = Disc((100, 100 + radius + 9), 5)  # A move of 4 would put it in the way.
    others = [Disc((x, 100 - radius - 14), 5) for x in (70, 100, 130)]
    Map((200, 200), [], [beside, *others], (30, 100, 0), (170, 100)).save(tmp_path / "lane.json")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    keywords = {"map": "lane.json", "disturbance": 0, "max_episode_steps": 200}
    found = stress(straight_on, NAVIGATION, 2, 10, out="found", **keywords)

    [finding] = found
    world = Map.load("found/worlds/world-1.json")
    assert world == finding.world and list(world.obstacles[1:]) == others
    assert 4 < np.linalg.norm(world.obstacles[0].centre - beside.centre) <= 8
    assert 100 + radius + 4 < world.obstacles[0].centre[1] < 100 + radius + 5
    solver = trainers.load_policy("nav-scripted")
    assert evaluate(solver, suite="nominal", episodes=1, map=world, disturbance=0).rows[0][
        "success"
    ]
    (tmp_path / "onwards.py").write_text("def act(seen):\n    return [0] * len(seen)\n")
    replay = shlex.split(found.command(finding))[1:]
    assert main([*replay, "--policy", "onwards:act", "--frames", "2"]) == 0


def towards_the_target(seen):
    """It never looks at its lidar."""
    cos, sin = seen[:, -4], seen[:, -3]
    return np.column_stack([cos > 0.95, np.clip(np.arctan2(sin, cos), -1, 1)])


def test_a_cluster_of_posts_is_shrunk_to_the_one_that_is_hit(monkeypatch):
    only(monkeypatch, "stuck")
    keywords = {"map": Map((8, 8)), "start": (2, 4), "target": (5, 4), "beams": 4}
    found = stress(towards_the_target, LIDAR, 3, 10, max_episode_steps=250, **keywords)
    assert found.of("world")
    for finding in found.of("world"):
        [post] = finding.world.obstacles
        assert 2 < post.centre[0] < 5 and abs(post.centre[1] - 4) < 0.105 + post.radius
        assert "a post added at" in finding.text


def test_the_real_body_has_a_way_through_each_trap():
    policy = trainers.load_policy("ppo-jackal")
    traps = Traps(stress(policy, budget=0.01, episodes=10).tester)
    worlds = [failure.world for _ in range(4) for failure in traps.try_batch()[1]]
    assert len(worlds) > 2
    for world in worlds:
        # The Jackal can turn on the spot wherever the circle through its corners fits.
        posts, margin = [*world.walls, *world.obstacles], np.hypot(0.23, 0.21)
        grown = [shapely.Point(post.centre).buffer(post.radius + margin) for post in posts]
        regions = shapely.get_parts(shapely.box(0, 0, *world.size) - shapely.union_all(grown))
        assert shapely.contains(regions, shapely.MultiPoint([world.start[:2], world.target])).any()


def test_a_slow_policy_gets_fewer_steps_and_confirming_is_within_the_budget():
    policy = trainers.load_policy("gnp-robust")
    quick = stress(policy, budget=1, max_episode_steps=200)
    policy.seconds_a_step = 5e-6
    slow = stress(policy, budget=1, max_episode_steps=200)
    assert len(slow) and slow.tester.steps * 5e-6 < 1.2 < quick.tester.steps * 5e-6


def test_each_command_that_the_terminal_gives_replays_its_finding(tmp_path, capsys, monkeypatch):
    only(monkeypatch, "stuck")
    out = tmp_path / "my findings"
    options = ["--budget", "0.3", "--max-episode-steps", "100", "--out", str(out)]
    assert main(["stress", "khepera-scripted", *options]) == 0
    lines = [line for line in capsys.readouterr().out.splitlines() if "robust-nav" in line]
    assert lines and list(out.glob("*.gif"))
    for line in lines:
        assert main([*shlex.split(line)[1:], "--frames", "2"]) == 0
    for number in range(1, len(json.loads((out / "report.json").read_text())["trials"])):
        assert main(["replay", str(out), "--row", str(50 * number + 49), "--frames", "2"]) == 0


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"budget": float("nan")}, "budget must be above 0"),
        ({"policy": [flawed, straight_on]}, "one policy"),
        ({"faults": []}, "sets its own"),
        ({"policy": straight_on}, "nothing to break"),
    ],
)
def test_bad_input_is_refused_with_its_cause(given, cause):
    with pytest.raises(ValueError, match=cause):
        stress(**{"policy": flawed, "env_id": Gauges, "max_episode_steps": 2} | given)
