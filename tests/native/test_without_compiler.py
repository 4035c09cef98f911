import os
import subprocess
import sys

import pytest

PLAIN_PYTHON = """
from types import SimpleNamespace

import numpy as np

from gym_robust_nav.task import Scan
from gym_robust_nav.tasks.khepera import Khepera
from gym_robust_nav.tasks.navigation import Navigation

params, seen = Khepera(noise=0).params(), np.zeros(8, np.float32)
robot = SimpleNamespace(cos=1, sin=0, left_gain=1, right_gain=1, key=7, steps=0, bumped=False)
Khepera.steer(params, robot, (1.0, 1.0))
ranges = np.full(8, 37.5, np.float32)
Khepera.observe(params, robot, Scan(ranges, ranges), seen)
print(f"{robot.advance:g} {seen[0]:g} {Khepera.reward(params, robot, seen):g}")
robot = SimpleNamespace(heading=3)
Navigation.steer(Navigation().params(), robot, 1)
print(robot.heading, robot.sin)
"""


def run(script, disabled="1"):
    variables = os.environ | {"NUMBA_DISABLE_JIT": disabled}
    return subprocess.run(
        [sys.executable, "-c", script], env=variables, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    "making",
    [
        "gym.make('RobustNav-v0')",
        "gym.make_vec('KheperaWallFollow-v1')",
        "BreakSensors(gym.make('CartPole-v1'), [{'kind': 'stuck', 'sensor': 0}])",
    ],
)
def test_an_env_names_the_variable_that_stops_it(making):
    imports = "import gymnasium as gym; from gym_robust_nav.wrappers import BreakSensors"
    assert "NUMBA_DISABLE_JIT" in run(f"{imports}; {making}.reset()").stderr.splitlines()[-1]


@pytest.mark.parametrize("disabled", ["0", "1"])
def test_a_tasks_functions_are_plain_python(disabled):
    result = run(PLAIN_PYTHON, disabled)
    assert (result.stdout.splitlines(), result.stderr) == (["5 0.25 1", "4 1.0"], "")
