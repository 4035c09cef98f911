"""Nothing fails because the terminal's encoding lacks a character."""

import io
import sys

import pytest

from gym_robust_nav import evaluate
from gym_robust_nav.robustness import Condition
from trainers import load_policy
from trainers.cli import main
from trainers.experiments.findings import Findings, table


@pytest.fixture(params=["cp1252", "ascii"])
def output_of(request, tmp_path, monkeypatch):
    def output_of(action):
        stream = io.TextIOWrapper(io.BytesIO(), request.param)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream)
            action()
        stream.flush()
        assert stream.errors == "strict"
        return stream.buffer.getvalue().decode(request.param)

    monkeypatch.chdir(tmp_path)
    return output_of


def test_commands_succeed_in_a_folder_whose_name_cannot_be_printed(output_of):
    def commands():
        for command in [
            "train gnp --preset paper --generations 1 --max-episode-steps 20 --out 壁",
            "resume 壁",
            "evaluate 壁 --suite nominal --episodes 2 --out 報告",
            "replay 報告 --frames 2",
            "map box --out 図.png",
        ]:
            assert main(command.split()) == 0

    assert r"robust-nav show '\u58c1'" in output_of(commands)


def test_graphviz_source_needs_no_escapes(output_of):
    source = output_of(lambda: main(["show", "gnp-paper", "--graphviz"]))
    assert "&ge;" in source and r"\u" not in source


def test_reports_and_findings_print(output_of):
    report = evaluate({"壁": load_policy("khepera-scripted")}, None, Condition("a", steps=5), 2)
    findings = Findings(None, {}, [], [table("壁 ± 1", ["a"], [])])
    for action in lambda: print(report), report.show, findings.show:
        assert r"\u58c1" in output_of(action)
