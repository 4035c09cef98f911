import csv

import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from gym_robust_nav import KHEPERA, evaluate
from gym_robust_nav.robustness import Condition, Suite
from gym_robust_nav.tasks.khepera.baseline import ScriptedWallFollower

AWKWARD = r"=SUM(A1), [/bold] $\oops$ ../../ 壁"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "deep" / "report"
    levels = [Condition(f"{x}", {"noise": x}, steps=40, level=x) for x in (5, 0)]
    named = [Condition(AWKWARD, steps=40, curve=True)]
    policies = {"_plain": ScriptedWallFollower(), AWKWARD: lambda seen: seen[:, 4:6]}
    suites = [Suite("noise", levels), Suite(AWKWARD, named)]
    return evaluate(policies, KHEPERA, suites, 4, out=folder), folder


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("episodes", "rows"),
        ("summary", "summary"),
        ("worst", "worst"),
        ("differences", "differences"),
    ],
)
def test_the_tables_keep_every_digit_and_names_stay_text(saved, name, table):
    report, folder = saved
    for written, row in zip(read(folder / f"{name}.csv"), getattr(report, table), strict=True):
        for column, value in row.items():
            if value == AWKWARD:
                assert written[column] == "'" + AWKWARD
            else:
                assert written[column] == ("" if value != value else str(value))


def test_names_reach_the_terminal_and_the_figures_as_they_are(saved):
    report, folder = saved
    assert f"{AWKWARD} on noise" in (folder / "summary.txt").read_text("utf-8")
    [legend] = report.figure("noise").legends
    assert [text.get_text() for text in legend.texts] == ["_plain", AWKWARD]
    assert len(list(folder.glob("*.png"))) == len(list(folder.glob("*.pdf"))) == 3
    assert [path.name for path in folder.parent.parent.glob("*/*")] == ["report"]


def test_the_figure_and_tensorboard_show_the_summary_in_order_of_level(saved):
    report, folder = saved
    means = [report.estimate(report.trial(name, "_plain")).mean for name in "05"]
    line = report.figure("noise").axes[0].lines[0]
    np.testing.assert_allclose(line.get_xydata().T, [[0, 5], means])
    events = (
        EventAccumulator(str(folder / "tensorboard" / "_plain")).Reload().Tensors("noise/score")
    )
    assert [event.step for event in events] == [0, 5]
    assert [event.tensor_proto.float_val[0] for event in events] == pytest.approx(means)
    tags = EventAccumulator(str(folder / "tensorboard")).Reload().Tags()["tensors"]
    assert {"summary", "noise"} <= set(tags)


def test_curves_are_saved_step_by_step(saved):
    report, folder = saved
    means = [float(row["mean"]) for row in read(folder / "curves.csv") if row["policy"] == "_plain"]
    assert means == report.trial(AWKWARD, "_plain").curve.mean.tolist()


def test_nothing_is_overwritten(saved):
    report, folder = saved
    before = {path: path.read_bytes() for path in folder.glob("*.*")}
    for target in folder, folder / "summary.csv", folder / "summary.csv" / "inside":
        with pytest.raises(ValueError, match=r"in use|no writable folder"):
            report.save(target)
        with pytest.raises(ValueError, match=r"in use|no writable folder"):
            evaluate(lambda seen: pytest.fail("an episode began"), KHEPERA, out=target)
    assert {path: path.read_bytes() for path in folder.glob("*.*")} == before


def test_tensorboard_has_no_curve_over_conditions_that_have_no_levels(saved):
    report, folder = saved
    events = EventAccumulator(str(folder / "tensorboard" / "_plain")).Reload()
    [tag] = (tag for tag in events.Tags()["tensors"] if not tag.startswith("noise/"))
    points = {event.step: event.tensor_proto.float_val[0] for event in events.Tensors(tag)}
    assert points == pytest.approx(dict(enumerate(report.trial(AWKWARD, "_plain").curve.mean, 1)))
