import math

import numpy as np
import pytest

from gym_robust_nav import evaluate
from gym_robust_nav.maps import Disc, Map, Polygon
from gym_robust_nav.robustness import Condition, shortest
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.tasks.navigation import Navigation
from gym_robust_nav.tasks.navigation.baseline import ScriptedNavigator
from tests.robustness.paths_oracle import bounds

RADIUS = ARRIVAL = 5
rectangle = Polygon.rectangle


def measure(lanes=1, **settings):
    """The lengths to the target's centre, and the worlds."""
    simulation = Simulation(Navigation(**settings), lanes)
    simulation.reset(simulation.new_observations(), None, range(lanes))
    lengths = shortest.ShortestPaths(simulation).lengths(2, np.ones(lanes, bool))
    return lengths + ARRIVAL, [simulation.world(lane) for lane in range(lanes)]


def arena(*walls):
    return Map((200, 200), walls, start=(20, 100, 0), target=(180, 100))


def test_round_a_disc_it_is_two_tangents_and_an_arc():
    [length], _ = measure(map=arena(Disc((100, 100), 35)))
    assert length == pytest.approx(2 * math.sqrt(80**2 - 40**2) + 40 * math.pi / 3, abs=1e-4)


def test_round_a_block_it_runs_along_the_edge():
    [length], _ = measure(map=arena(rectangle(60, 20, 140, 130)))
    arc = RADIUS * (math.atan2(30, 40) + math.asin(RADIUS / 50))
    assert length == pytest.approx(80 + 2 * (math.sqrt(50**2 - RADIUS**2) + arc), abs=1e-4)


@pytest.mark.parametrize(("gap", "fits"), [(10.1, True), (9.9, False)])
def test_a_gap_counts_only_if_the_robot_fits(gap, fits):
    walls = rectangle(99, 0, 101, 100 - gap / 2), rectangle(99, 100 + gap / 2, 101, 170)
    [length], _ = measure(map=arena(*walls))
    assert length == pytest.approx(160) if fits else length > 220


@pytest.mark.parametrize(
    "settings",
    [
        {"size": (190, 140), "disturbance": 1.0, "coverage": 0.15},
        {"size": (190, 140), "disturbance": 1.0, "displacement": 25, "coverage": 0.17},
        {"map": arena(Disc((100, 100), 60), Disc((100, 172), 4), rectangle(90, 0, 110, 45))},
        {"map": arena(Polygon([(10, 80), (50, 80), (50, 120), (10, 120), (40, 112), (40, 88)]))},
        {"map": arena(rectangle(60, 60, 100, 100), rectangle(100, 100, 140, 150))},
        {"map": "maze"},
    ],
    ids=["overlaps", "heaps", "blocked arcs", "pocket", "touching corners", "maze"],
)
def test_it_lies_between_the_oracles_bounds(settings):
    lengths, worlds = measure(3 if "size" in settings else 1, **settings)
    for length, world in zip(lengths, worlds, strict=True):
        low, high = bounds(world, RADIUS)
        assert low - 1e-6 <= length <= high + 1e-6
        assert length < 1.01 * low


def test_a_drifting_episode_is_measured_in_the_world_where_it_began():
    conditions = [Condition(str(every), {"drift_every": every}) for every in (None, 20)]
    still, drifting = evaluate(ScriptedNavigator(), suite=conditions, episodes=6, threads=1).trials
    both = (still.outcomes["success"] & drifting.outcomes["success"]).astype(bool)
    assert both.sum() >= 3
    assert (still.outcomes["shortest_path"] == drifting.outcomes["shortest_path"])[both].all()


@pytest.mark.parametrize("disturbance", [0, 0.2])
def test_past_the_limit_the_ratio_is_blank_and_the_report_says_so(monkeypatch, disturbance):
    monkeypatch.setattr(shortest, "VARIANT_WORK", 1_000)
    monkeypatch.setattr(shortest, "ORIGINAL_WORK", 1_000)
    report = evaluate(ScriptedNavigator(), suite="nominal", episodes=2, disturbance=disturbance)
    assert all(row["success"] and math.isnan(row["path_ratio"]) for row in report.rows)
    assert "reached its limit" in str(report)
