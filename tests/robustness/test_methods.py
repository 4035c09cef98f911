"""Methods over their training seeds, and the tables and figures that compare them."""

import numpy as np
import pytest
from scipy import stats

from gym_robust_nav import KHEPERA, KHEPERA_V1, evaluate
from gym_robust_nav.robustness import Condition, Suite
from gym_robust_nav.robustness.intervals import ENOUGH_SEEDS
from gym_robust_nav.robustness.report import bootstrap
from gym_robust_nav.tasks.khepera.baseline import ScriptedWallFollower
from tests.trainers.small import small_run
from trainers import load_policy

AWKWARD = r"[a]_b & 5% \input{x}"


class Slowed(ScriptedWallFollower):
    def __init__(self, speed, **attributes):
        vars(self).update(speed=speed, training_steps=int(2e6 * speed), **attributes)

    def act(self, observations, rewards):
        return self.speed * super().act(observations, rewards)


def dead(sensor, **fields):
    return Condition(
        f"dead, {sensor}", {"faults": {"kind": "stuck", "sensor": sensor}}, steps=60, **fields
    )


SUITE = Suite("s", [Condition("healthy", steps=60), dead(0, group="dead"), dead(5, group="dead")])


@pytest.fixture(scope="module")
def report():
    methods = {
        "slow": [Slowed(speed) for speed in (0.2, 0.3, 0.32, 0.34, 0.4)],
        "quick": [Slowed(speed) for speed in (0.8, 0.9, 0.92, 0.94, 1)],
        AWKWARD: ScriptedWallFollower(),
    }
    return evaluate(methods, None, SUITE, 30)


def table(report, method):
    """Scores [run, condition]."""
    trials = (report.suites["s"][run] for run in report.methods[method])
    return np.array([[trial.outcomes["score"].mean() for trial in run] for run in trials])


def by_line(rows, **wanted):
    rows = (row for row in rows if row.items() >= {"metric": "score", **wanted}.items())
    return {(row["statistic"], row["condition"]): row for row in rows}


def test_a_methods_statistics_are_those_of_its_runs(report):
    scores, found = table(report, "slow"), by_line(report.method_summary, method="slow")
    expected = {
        ("mean", ""): scores.mean(),
        ("iqm", ""): stats.trim_mean(scores, 0.25, axis=None),
        ("worst", ""): scores.min(axis=1).mean(),
        ("mean", "healthy"): scores[:, 0].mean(),
        ("iqm", "healthy"): stats.trim_mean(scores[:, 0], 0.25),
        ("worst", "dead"): scores[:, 1:].min(axis=1).mean(),
    }
    assert {line: found[line]["value"] for line in expected} == pytest.approx(expected)
    assert (found["mean", ""]["n"], found["mean", ""]["training_steps"]) == (5, 624_000)
    assert [row["method"] for row in report.rows[:: 3 * 30 * 5]] == list(report.methods)

    student = stats.ttest_1samp(scores[:, 0], 0).confidence_interval()
    row = found["mean", "healthy"]
    assert row["low"] < student.low and student.high < row["high"] < student.high + 0.1


def test_differences_are_between_methods_and_the_report_says_that_five_seeds_are_few(report):
    gap = by_line(report.method_differences, method="quick", versus="slow")["mean", "healthy"]
    assert gap["value"] == pytest.approx(
        (table(report, "quick") - table(report, "slow"))[:, 0].mean()
    )
    assert 0 < gap["low"] < gap["value"] < gap["high"] and not report.differences
    assert "too few seeds to tell how sure the intervals of slow, quick are" in report.notes[0]
    assert AWKWARD in report.notes[1]


def test_the_figure_and_the_latex_table_show_those_numbers(report):
    found = by_line(report.method_summary, method="slow")
    lines = [("mean", "healthy"), ("worst", "dead"), ("mean", ""), ("iqm", ""), ("worst", "")]
    [axes] = report.figure("s").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == [
        "healthy",
        "dead",
        "mean",
        "IQM",
        "worst",
    ]
    assert axes.lines[0].get_xdata() == pytest.approx([found[line]["value"] for line in lines])
    latex, row = report.latex(), found["mean", "healthy"]
    ends = ",".join(f"{row[end]:.3f}".removeprefix("0") for end in ("low", "high"))
    assert f"healthy & ${row['value']:.3f}$ {{\\tiny$[{ends}]$}} &" in latex
    assert r"{[}a{]}\_b \& 5\% \textbackslash{}input\{x\}" in latex
    assert r"Training steps & 624k & 1.82M & - \\" in latex
    assert "dead, 5" in report.latex(metric="wall_covered")
    with pytest.raises(ValueError, match="did you mean 'bumps'"):
        report.figure(metric="bump")


def test_25_policies_get_a_line_each_and_a_heat_map():
    report = evaluate([Slowed(i / 25) for i in range(1, 26)], None, SUITE, 2)
    assert len(str(report).splitlines()) < 35 and report.latex().count(r"\\") == 26
    values = report.figure().axes[0].images[0].get_array()
    assert values[:, -1].tolist() == pytest.approx([row["mean"] for row in report.worst])


@pytest.mark.parametrize(
    ("other", "key"),
    [
        ({"env_id": KHEPERA}, "env_id"),
        ({"env_settings": {"map": "maze"}}, "map is 'blocks' in run 1, and 'maze' in run 3"),
        ({"max_episode_steps": 50}, "max_episode_steps"),
    ],
)
def test_runs_from_different_envs_are_no_method(other, key):
    alike = [Slowed(1), Slowed(1, env_settings={"map": "blocks"}, max_episode_steps=1_000)]
    with pytest.raises(ValueError, match=f"runs of 'mine' were trained on different envs: {key}"):
        evaluate({"mine": [*alike, Slowed(1, **other)]}, KHEPERA_V1)


def chances(generator, runs, spread, failing):
    """Of success [run, condition]. A run that is good or bad is so in all its conditions."""
    luck = generator.normal(size=(runs, 1)) + 0.4 * generator.normal(size=(runs, 3))
    works = generator.random((runs, 1)) >= failing
    return ([0.8, 0.6, 0.6] + spread * luck).clip(0, 1) * works


@pytest.mark.parametrize(
    ("runs", "spread", "failing"),
    [
        (1, 0, 0),
        (3, 0.08, 0),
        (5, 0.08, 0),
        (5, 0, 0),
        *((ENOUGH_SEEDS, 0.02, p) for p in (0.03, 0.1, 0.3)),
    ],
)
def test_intervals_over_seeds_cover_the_truth(monkeypatch, runs, spread, failing):
    monkeypatch.setattr(bootstrap, "_DRAWS", 300)
    generator, covered = np.random.default_rng(0), []
    every = chances(generator, 200_000 if runs > 1 else 1, spread, failing)  # A lone run is fixed.
    truths = every.mean(), stats.trim_mean(every, 0.25, axis=None), every.min(axis=1).mean()
    for trial in range(200):
        outcomes = (
            generator.random((runs, 3, 200)) < chances(generator, runs, spread, failing)[..., None]
            for _ in "ab"
        )
        means = [bootstrap.resample(each, 2 * trial + i) for i, each in enumerate(outcomes)]
        for statistic, truth in zip(
            (bootstrap.mean, bootstrap.iqm, bootstrap.worst), truths, strict=True
        ):
            a, b = (bootstrap.Resampled(statistic(each), runs, 200, (0, 1)) for each in means)
            own, gap = a.estimate(), a.less(b).estimate()
            covered += [own.low <= truth <= own.high, gap.low <= 0 <= gap.high]
    assert np.reshape(covered, (200, 6)).mean(axis=0).min() >= 0.93


def test_trained_methods_get_a_figure_and_a_table_with_their_training_steps(tmp_path):
    def policy(preset, seed):
        return load_policy(
            small_run("gnp", tmp_path / f"{preset}{seed}", preset, 1, seed=seed).folder
        )

    methods = {preset: [policy(preset, seed) for seed in (0, 1)] for preset in ("paper", "robust")}
    evaluate(methods, suite="faults", episodes=1, start="wall", out=tmp_path / "report")
    assert (tmp_path / "report/faults-v1.pdf").read_bytes().startswith(b"%PDF")
    latex = (tmp_path / "report/table.tex").read_text()
    assert r"Seeds & 2 & 2 \\" in latex and "Training steps" in latex and "stuck 1 &" in latex
