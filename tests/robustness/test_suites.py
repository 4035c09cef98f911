import contextlib
import hashlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gym_robust_nav import KHEPERA, evaluate
from gym_robust_nav.faults.base import KINDS
from gym_robust_nav.robustness import Suite
from gym_robust_nav.robustness.conditions import read_suite
from gym_robust_nav.robustness.suites import find_suites
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.tasks.khepera import Khepera
from gym_robust_nav.tasks.khepera.baseline import ScriptedWallFollower
from gym_robust_nav.tasks.navigation import Navigation
from tests.odd import fuzzing, spoil_text


@pytest.mark.parametrize(
    "home",
    [
        Navigation(observation="paper", size=(300, 200), target=(250, 50), layout=3),
        Khepera(start=(500, 500, 0), map="box", coverage=0.05, disturbance=0.5),
    ],
)
def test_every_condition_builds_whatever_the_policys_own_map(home):
    for suite in find_suites("all", home):
        tasks = [home.from_dict({**home.to_dict(), **each.env}) for each in suite.conditions]
        assert len({json.dumps(task.to_dict()) for task in tasks}) == len(tasks)
        for task in tasks:
            simulation = Simulation(task)
            simulation.reset(simulation.new_observations(), None, [0])


@pytest.mark.parametrize(
    ("home", "digest"), [(Navigation(), "842693232c49"), (Khepera(), "fef64b7fe8f9")]
)
def test_a_change_to_a_suite_needs_a_new_version(home, digest):
    tested = [
        (suite.name, each.name, each.env, each.steps, each.score_after)
        for suite in find_suites([f"{name}-v0" for name in home.usual_suites], home)
        for each in suite.conditions
    ]
    assert hashlib.sha256(json.dumps(tested, sort_keys=True).encode()).hexdigest()[:12] == digest


def test_a_change_to_the_faults_suite_needs_a_new_version():
    suites = (find_suites("faults-v1", home)[0] for home in (Navigation(), Khepera()))
    tested = [
        (c.name, c.env, c.steps, c.score_after, c.group)
        for suite in suites
        for c in suite.conditions
    ]
    assert hashlib.sha256(json.dumps(tested).encode()).hexdigest()[:12] == "af9cc1a4df3f"


def test_the_default_suite_of_navigation_is_the_papers_sweep():
    [suite] = find_suites(None, Navigation())
    assert [each.env["disturbance"] for each in suite.conditions] == pytest.approx(
        np.arange(11) / 10
    )


def test_the_faults_suite_has_every_kind():
    [suite] = find_suites("faults", Khepera())
    assert {fault["kind"] for each in suite.conditions for fault in each.env["faults"]} == {
        kind for kind, made in KINDS.items() if made.__module__ == "gym_robust_nav.faults.kinds"
    }


def test_the_accident_strikes_at_step_500_and_the_last_1000_steps_count():
    report = evaluate(ScriptedWallFollower(), episodes=10)
    healthy, dead = (report.trial(name).curve.mean for name in ("healthy", "sensor 5 dead"))
    assert len(report.trials) == 9 and len(dead) == 2_000
    assert np.flatnonzero(healthy != dead)[0] == 500
    assert report.estimate(report.trial("healthy")).mean == pytest.approx(healthy[1_000:].mean())
    assert report.worst[0]["condition"] in ("sensor 4 dead", "sensor 5 dead")


def test_a_toml_file_is_a_suite(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('[[conditions]]\nname = "loud"\nsteps = 7\nenv = {noise = 3}\n', "utf-8-sig")
    [trial] = evaluate(ScriptedWallFollower(), KHEPERA, str(path), 1).trials
    assert (trial.suite.name, trial.task.noise, trial.outcomes["steps"][0]) == ("mine", 3, 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "conditions is missing"),
        ("[[conditions", "Expected"),
        ("[[condition]]", "did you mean 'conditions'"),
        ("conditions = [3]", r"conditions\[0\]: expected"),
        ("[[conditions]]\nsteps = 3", "name is missing"),
        ('[[conditions]]\nname = "a"\nenv = 3', "env must be"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(ValueError, match=f"bad.toml: .*{message}"):
        evaluate(ScriptedWallFollower(), suite=tmp_path / "bad.toml")


def test_a_map_is_found_beside_its_suite_file(tmp_path):
    (tmp_path / "lab.json").write_text('{"version": 1, "size": [700, 500]}')
    path = tmp_path / "mine.TOML"
    path.write_text('[[conditions]]\nname = "lab"\nsteps = 2\nenv.map = "lab.json"\n')
    [trial] = evaluate(ScriptedWallFollower(), suite=str(path), episodes=1).trials
    assert Simulation(trial.task).scenario().map.size == (700, 500)


def test_drift_moves_the_one_obstacle_of_the_kheperas_map():
    report = evaluate(ScriptedWallFollower(), suite="drift", episodes=8)
    assert report.estimate(report.trial("still")) != report.estimate(report.trial("every 50 steps"))
    assert "one is moved" in str(report)


def test_the_worst_sensor_is_the_headline_of_a_fault():
    [suite] = find_suites("faults", Khepera())
    stuck = [each for each in suite.conditions if each.group == "stuck 0"]
    assert [each.env["faults"][0]["sensor"] for each in stuck] == [*range(8)]
    assert [each.group for each in suite.conditions if each.name == "stuck 0, all"] == [None]
    report = evaluate(ScriptedWallFollower(), suite=Suite("s", stuck), episodes=3)
    means = [report.estimate(trial).mean for trial in report.trials]
    [line] = (line for line in str(report).splitlines() if line.startswith("stuck 0"))
    assert f"sensor {np.argmin(means)} " in line and f"{min(means):.3f} [" in line
    assert min(means) < 0.1 < 0.5 < np.mean(means)
    assert report.figure().axes[0].images[0].get_array()[0].tolist() == [min(means), *means]


def test_a_suite_file_cannot_name_a_wrapper(tmp_path):
    (tmp_path / "a.toml").write_text('[[conditions]]\nname = "a"\nwrappers = ["this:s"]\n')
    with pytest.raises(ValueError, match="wrappers must be a list of functions"):
        evaluate(ScriptedWallFollower(), suite=tmp_path / "a.toml")


@fuzzing
@given(st.data())
def test_an_edited_suite_file_runs_or_raises_a_value_error(tmp_path, data):
    text = (
        'axis = "wear"\n[[conditions]]\nname = "worn"\nlevel = 1.5\nsteps = 9\nscore_after = 2\n'
        'env.faults = [{ kind = "weak_wheel", wheel = "left", fraction = 0.8, start = [1, 5] }]\n'
    )
    (path := tmp_path / "suite.toml").write_text(spoil_text(text, data))
    with contextlib.suppress(ValueError):
        if (read_suite(path).conditions[0].steps or 0) < 100:
            assert "95%" in str(evaluate(ScriptedWallFollower(), suite=path, episodes=2))
