"""A threaded step comes out the same, whenever its workers turn up."""

import threading
import time

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.sim import simulation
from gym_robust_nav.sim.work_stealing import CHECKING, STEPPING, TOTALS
from tests.wrappers.lanes import FAULTS, SHORT, actions_for, assert_same

LANES = 3_100


@pytest.fixture
def make_pair(monkeypatch):
    monkeypatch.setattr(simulation, "available_cores", lambda: 3)

    def make(env_id, **more):
        settings = SHORT[env_id] | {"faults": FAULTS} | more
        alone, team = (gym.make_vec(env_id, LANES, threads=n, **settings) for n in (1, 3))
        assert_same(alone.reset(seed=0), team.reset(seed=0))
        return alone, team

    return make


def assert_alike(alone, team, steps=60):
    for actions in actions_for(alone, steps):
        assert_same(alone.step(actions), team.step(actions))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])
def test_three_threads_equal_one(make_pair, env_id, mode):
    assert_alike(*make_pair(env_id, autoreset_mode=mode))


def test_workers_that_come_first_do_it_all(make_pair, monkeypatch):
    monkeypatch.setattr(simulation, "start_workers", lambda work, n: [*map(work, range(1, n + 1))])
    assert_alike(*make_pair(NAVIGATION))


def test_workers_that_come_a_step_late_do_nothing(make_pair, monkeypatch):
    waiting = []

    def call_late(work, n):
        while waiting:
            waiting.pop()()
        waiting.extend(lambda task=task: work(task) for task in range(1, n + 1))

    monkeypatch.setattr(simulation, "start_workers", call_late)
    assert_alike(*make_pair(NAVIGATION))


@pytest.mark.parametrize("job", [CHECKING, STEPPING])
def test_a_worker_that_stalls_is_waited_for_only_if_it_is_stepping(make_pair, monkeypatch, job):
    caught_up = threading.Event()

    def stall(work, n):
        counters = work.args[-2]
        counters[TOTALS, job] -= 1  # as if one batch were taken, and not done

        def catch_up():
            time.sleep(0.05)
            caught_up.set()
            counters[TOTALS, job] += 1

        if job == STEPPING:
            threading.Thread(target=catch_up).start()

    alone, team = make_pair(KHEPERA)
    monkeypatch.setattr(simulation, "start_workers", stall)
    assert_alike(alone, team, 1)
    assert caught_up.is_set() == (job == STEPPING)


@pytest.mark.parametrize("lane", [0, 1_500, LANES - 1])
def test_a_bad_action_stops_every_thread_even_if_it_is_then_mended(make_pair, monkeypatch, lane):
    alone, team = make_pair(KHEPERA)
    actions, late, start_workers = actions_for(team, 1)[0], [], simulation.start_workers

    def call_twice(work, n):
        start_workers(work, 1)
        late.append(lambda: work(2))

    with monkeypatch.context() as patch, pytest.raises(ValueError, match=f"lane {lane} "):
        patch.setattr(simulation, "start_workers", call_twice)
        actions[lane, 1] = np.nan
        team.step(actions)
    actions[lane, 1] = 0
    late.pop()()
    assert_alike(alone, team, 3)
