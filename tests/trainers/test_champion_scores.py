"""A champion is tested as it was trained, and its scores say what they rest on."""

import gymnasium as gym
import pytest

from gym_robust_nav import NAVIGATION, evaluate
from gym_robust_nav.maps import Disc, Map
from gym_robust_nav.robustness import Condition
from tests.trainers.small import read, small_run, stop_after
from trainers import load_champion, load_policy
from trainers.cli import main
from trainers.experiments.measures import suite_scores

ENDS = {"start": (20, 20, 0), "target": (100, 20)}
EMPTY = Map((120, 80), **ENDS)
TWO_OBSTACLES = Map((120, 80), obstacles=[Disc((60, 20), 8), Disc((60, 60), 8)], **ENDS)


def test_a_champion_is_tested_with_its_runs_step_limit():
    long = Map((11_000, 30), start=(20, 15, 0), target=(10_900, 15))
    run = small_run("gp", "run", parents=10, map=long, max_episode_steps=40_000)
    assert run.champion.held_out["success_rate"] == 1
    assert evaluate(load_policy("run"), suite="nominal", episodes=2).summary[0]["mean"] == 1
    assert suite_scores(run.champion, "nominal", 2, 1) == {"nominal": 1}

    command = "evaluate run --suite nominal --episodes 2 --max-episode-steps 7 --out report"
    assert main(command.split()) == 0
    assert [row["steps"] for row in read("report/episodes.csv")] == ["7", "7"]


def test_the_step_limit_of_a_users_own_env_is_kept():
    envs = gym.make_vec("KheperaWallFollow-v0", 16, max_episode_steps=30)
    run = small_run("gnp", "run", generations=1, env=envs, max_episode_steps=None)
    report = evaluate(run.champion.policy(), "KheperaWallFollow-v0", "nominal", 1)
    assert report.rows[0]["steps"] == 30 and "user's own env" in report.notes[0]


@pytest.mark.parametrize("options", [{}, {"disturbance": 0.2}])
def test_training_moves_an_obstacle_where_the_count_would_round_to_none(options):
    policy = small_run("gp", "run", generations=1, map=TWO_OBSTACLES, **options).champion.policy()
    assert round(policy.env_settings["disturbance"] * 2) == 1


def test_a_users_env_whose_disturbance_moves_nothing_is_refused():
    envs = gym.make_vec(NAVIGATION, 8, map=TWO_OBSTACLES, disturbance=0.2)
    with pytest.raises(ValueError, match=r"rounds to no obstacle.*disturbance=0\.5"):
        small_run("gp", "run", env=envs)


def test_a_held_out_score_says_when_it_is_the_training_episode():
    assert "n = 1" in small_run("gp", "still", map=EMPTY).champion.describe_scores()
    assert "n = 1" not in small_run("gp", "moving", map=TWO_OBSTACLES).champion.describe_scores()


def test_one_episode_counts_once_however_often_it_is_run():
    policies = [load_policy("nav-scripted"), load_policy("gp-robust")]
    suite = [Condition(f"{share}", {"disturbance": share}, steps=400) for share in (0, 0.5)]
    report = evaluate(policies, None, suite, 20, map=TWO_OBSTACLES)
    for table, counts in (report.summary, [1, 20, 1, 20]), (report.differences, [1, 20]):
        assert [row["n"] for row in table if row["metric"] == "success"] == counts
    assert "(n = 1)" in str(report)


@pytest.mark.parametrize(("sensor", "n"), [(0, 1), ("random", 20)])
def test_episodes_that_end_alike_are_distinct_if_their_faults_differ(sensor, n):
    harmless = [{"kind": "gain", "sensor": sensor, "value": 0.9}]
    report = evaluate(load_policy("gp-robust"), None, "nominal", 20, map=EMPTY, faults=harmless)
    assert report.summary[0]["n"] == n


def test_an_unfinished_run_says_how_far_it_got(capsys):
    with pytest.raises(KeyboardInterrupt):
        small_run("gp", "run", generations=280, progress=stop_after(1))
    for command in "evaluate run --suite nominal --episodes 2", "show run":
        assert main(command.split()) == 0
        assert "generation 1 of 280" in capsys.readouterr().out
    assert not small_run("gp", "finished").champion.cautions()


def test_suites_that_do_not_apply_are_left_out():
    small_run("gp", "run", map=EMPTY)
    for suite in None, "all":
        report = evaluate(
            [load_policy("run"), load_policy("gp-paper")], None, suite, 2, max_episode_steps=20
        )
        assert list(report.suites) == ["dead-sensors-v0", "faults-v1", "arenas-v0"]
        assert "disturbance is left out" in report.notes[0]


def test_a_champions_own_disturbance_gives_way_on_a_map_where_nothing_moves():
    policy = load_champion("gp-robust").policy()
    policy.env_settings |= {"layout": 3, "size": (300, 200), "drift_every": 50}
    assert evaluate(policy, None, "nominal", 2, map=EMPTY).summary[0]["mean"] == 1
    with pytest.raises(ValueError, match="movable obstacles"):
        evaluate(policy, None, "nominal", 2, map=EMPTY, disturbance=1)


def test_a_loaded_policy_goes_by_the_name_that_loaded_it():
    assert evaluate(load_policy("gnp-robust"), None, "nominal", 1).policies == ["gnp-robust"]
