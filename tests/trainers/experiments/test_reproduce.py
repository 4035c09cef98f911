from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from gym_robust_nav import NAVIGATION, evaluate
from tests.trainers.small import read, small_run
from trainers import load_champion, load_policy, train
from trainers.cli import main
from trainers.env import TrainingEnv
from trainers.experiments import gnp_paper, gp_paper
from trainers.experiments.accidents import Accidents, StopsLearning, accidents
from trainers.experiments.bands import band
from trainers.experiments.claims import FAILS, HOLDS, OPEN, judge
from trainers.gp.controller import Programs


def test_compiled_episodes_are_those_of_evaluate():
    champion = train("gp", preset="paper", worlds=2, generations=10).champion
    for suite in "disturbance", "drift", "layouts", "dead-sensors":
        report = evaluate(champion.policy(), suite=suite, episodes=12, path_ratio=False)
        expected, found = [trial.outcomes["success"].tolist() for trial in report.trials], []
        for trial in report.trials:
            evaluator = TrainingEnv(NAVIGATION, vars(trial.task), trial.steps).evaluator(12)
            evaluator.begin(report.seeds)
            programs = Programs(champion.controller.symbols[None], trial.task)
            found.append(evaluator.run(programs.controller)[0]["success"].tolist())
        assert found == expected
        assert 0 < np.mean(expected) < 1


def test_learning_stops_when_the_fault_is_first_seen():
    champion = small_run("gnp", "run", population=60, generations=8).champion
    network = champion.policy()
    stopped, values = StopsLearning(network), []
    for _ in range(2):  # a second batch learns again
        stopped.reset([1, 2])
        for rewards in np.random.default_rng(0).random((700, 2)):
            stopped.act(np.zeros((2, 8)), rewards)
            values.append(network.agents.memory["q"].tobytes())
    assert values[:700] == values[700:]
    assert values[498] != values[499] == values[699]
    assert network.controller.params.exploring > 0
    on, off = (accidents(it, 4, 1) for it in (champion.policy(), StopsLearning(champion.policy())))
    assert np.array_equal(on.curves[:, :500], off.curves[:, :500])
    assert not np.array_equal(on.curves, off.curves)


def test_a_band_is_an_interval_or_for_few_seeds_their_range():
    samples = np.random.default_rng(0).random((10, 3))
    assert np.allclose(band(samples)[1:], stats.ttest_1samp(samples, 0).confidence_interval())
    assert np.array_equal(band(samples[:2])[1:], np.sort(samples[:2], axis=0))


def test_verdicts_follow_a_t_test():
    generator, seen = np.random.default_rng(0), set()
    for _ in range(60):
        samples, above = generator.normal(generator.normal(2), 1, 8), bool(generator.integers(2))
        test = stats.ttest_1samp(samples, 2)
        expected = OPEN if test.pvalue > 0.05 else HOLDS if (test.statistic > 0) == above else FAILS
        assert judge("", "", samples, above, 2).verdict == expected
        seen.add(expected)
    assert len(seen) == 3
    assert judge("", "", [9], True, 0).verdict == OPEN
    assert judge("", "", [np.nan, np.nan], True, 0).verdict == OPEN
    both = judge("", "", [[5, -1], [5.1, -1.1], [5, -1]], True, 0)
    assert (both.verdict, round(both.mean)) == (FAILS, -1)


@pytest.mark.parametrize("verdict", [HOLDS, FAILS])
def test_each_claim_can_hold_and_can_fail(verdict):
    true = verdict == HOLDS

    def gp(noise):
        rates = {n: (0.1 + n / 25 if true else 0.9 - n / 25) + n * noise for n in gp_paper.WORLDS}
        names = {gp_paper.DISTURBANCE: ["0%", "60%", "100%"], gp_paper.DRIFT: ["still", "fast"]}
        return {n: {s: dict.fromkeys(c, r) for s, c in names.items()} for n, r in rates.items()}

    def gnp(noise):
        def test(healthy, worst):
            return Accidents(
                [], np.array([healthy, healthy, worst + noise]), np.ones(3), np.zeros(0)
            )

        fitness = np.linspace([0, 0], [1 + noise] * 2, 20) * (1 if true else -1)
        sarsa, others = (test(0.8, 0.7), test(0.8, 0.1)) if true else (test(0.2, 0), test(0.8, 0.7))
        return {
            gnp_paper.SARSA: gnp_paper.Trained(
                fitness, {gnp_paper.SARSA: sarsa, gnp_paper.STOPPED: others}
            ),
            gnp_paper.PLAIN: gnp_paper.Trained(fitness, {gnp_paper.PLAIN: others}),
        }

    for paper, made in (gp_paper, gp), (gnp_paper, gnp):
        assert [it.verdict for it in paper.claims([made(i / 9999) for i in range(4)])] == [
            verdict
        ] * 6


def test_reproduce_gp(capsys, monkeypatch):
    monkeypatch.setattr(
        gp_paper, "jobs", partial(gp_paper.jobs, parents=10, max_episode_steps=2000)
    )
    small = ["--seeds=2", "--generations=2", "--episodes=8", "--workers=2", "--out=out"]
    assert main(["reproduce", "gp", *small]) == 0
    assert "The paper's claims" in capsys.readouterr().out
    assert {file.stem for file in Path("out").glob("*.png")} == {"figure-2", "drift"}
    rows, run = read("out/results.csv"), "out/runs/worlds=20,seed=1"
    assert len(rows) == 2 * (5 * 11 + 2 * 7)
    assert load_champion(run).env_settings["layout"] == 1
    report = evaluate(load_policy(run), episodes=8, path_ratio=False)
    assert [float(row["success"]) for row in rows[-18:-7]] == [
        report.estimate(trial).mean for trial in report.trials
    ]


def test_reproduce_gnp_leaves_out_a_seed_that_failed():
    Path("out/runs").mkdir(parents=True)
    Path("out/.experiment").write_text("reproduction of gnp")
    Path("out/runs/plain,seed=0").write_text("a file in the way")
    small = ["--seeds=2", "--generations=2", "--episodes=2", "--workers=2", "--out=out"]
    assert main(["reproduce", "gnp", *small]) == 2
    assert len(list(Path("out").glob("figure-*.png"))) == 4
    rows = read("out/results.csv")
    assert {row["seed"] for row in rows} == {"1"}
    for controller, run in ("SARSA", "sarsa"), ("plain GNP", "plain"):
        report = evaluate(load_policy(f"out/runs/{run},seed=1"), episodes=2)
        own = [row for row in rows if row["controller"] == controller]
        scores = [report.estimate(trial).mean for trial in report.trials]
        assert [float(row["score"]) for row in own] == scores
        assert [float(row["score"]) for row in own if row["worst"] == "1"] == [min(scores[1:])]
    assert load_champion("out/runs/plain,seed=1").controller.sarsa.epsilon == 0
