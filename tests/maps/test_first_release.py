"""The numbers here come from release 0.1.0, on the same files."""

import json

import numpy as np
import pytest

from gym_robust_nav import KHEPERA, NAVIGATION, evaluate
from gym_robust_nav.maps.first_release import upgrade_keywords
from gym_robust_nav.robustness.report.files import MANIFEST
from gym_robust_nav.robustness.report.reading import read_episode
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.task import TASKS
from tests.maps.grids import outlines, write_ros

FIRST_STATES = {  # the robot's place, and that of a pixel of speckle
    NAVIGATION: (21.25, 21.25, 163.32856521606448, 174.36000833511355),
    KHEPERA: (1475.9377782978117, 1534.6277845464647, 924.7285652160645, 935.7600083351135),
}


@pytest.fixture
def lab(tmp_path):
    blocked = outlines(80, 16)
    blocked[40, 40] = True
    return write_ros(tmp_path, blocked)


@pytest.mark.parametrize("suffix", [".yaml", ".pgm"])
@pytest.mark.parametrize("env_id", FIRST_STATES)
def test_stored_keywords_make_the_world_that_they_made(lab, env_id, suffix):
    stored = {"map": str(lab.with_suffix(suffix)), "scale": None, "disturbance": 1}
    task = TASKS[env_id]
    simulation = Simulation(task.from_dict(upgrade_keywords(stored, task().radius)))
    simulation.reset(simulation.new_observations(), seeds=[1])
    found = np.r_[simulation.pose(0)[:2], simulation.world(0).obstacle_positions[0]]
    assert found == pytest.approx(FIRST_STATES[env_id], abs=1e-3)


def test_only_a_report_of_the_first_release_is_upgraded(lab, tmp_path):
    folder = tmp_path / "report"
    evaluate(lambda _: np.zeros((2, 2)), KHEPERA, suite="nominal", episodes=2, map=lab).save(folder)
    assert read_episode(folder).trial.env["floor"] == "one"
    manifest = json.loads((folder / MANIFEST).read_text())
    del manifest["trials"][0]["env"]["floor"]
    (folder / MANIFEST).write_text(json.dumps(manifest))
    env = read_episode(folder).trial.env
    assert (env["floor"], env["map"]["size"]) == ("all", [1840, 1840])
