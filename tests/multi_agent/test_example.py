import runpy
from pathlib import Path


def test_the_example_brings_most_robots_home(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "pettingzoo_crowd.py"))
    endings = capsys.readouterr().out.splitlines()
    assert len(endings) == 8 and sum("arrived" in line for line in endings) > 4
