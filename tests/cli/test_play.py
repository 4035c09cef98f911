from types import SimpleNamespace

import gymnasium as gym
import pytest

from gym_robust_nav import KHEPERA, LIDAR, NAVIGATION
from gym_robust_nav.envs.keyboard import drive
from gym_robust_nav.maps import Map
from gym_robust_nav.task import TASKS
from trainers.cli import main

pygame = pytest.importorskip("pygame")


@pytest.fixture
def type_in(monkeypatch):
    """Feeds a window with no screen: a word for each frame, such as "+up" or "-up", then quits."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    rates = []
    monkeypatch.setattr(pygame.time, "Clock", lambda: SimpleNamespace(tick=rates.append))

    def events(word):
        kinds = {"+": pygame.KEYDOWN, "-": pygame.KEYUP}
        key = getattr(pygame, "K_" + word.lstrip("+-"), None)
        return [pygame.event.Event(kinds[sign], key=key) for sign in word if sign in kinds]

    def script(words):
        frames = map(events, words.split())
        monkeypatch.setattr(
            pygame.event, "get", lambda: next(frames, [pygame.event.Event(pygame.QUIT)])
        )
        return rates

    return script


def test_keys_drive_the_navigating_robot_to_its_target(type_in):
    type_in(". +-a +-a +-a +-a . +UP . . . . -UP")
    arena = Map((100, 100), start=(50, 50), target=(50, 59.5))
    with gym.make(NAVIGATION, map=arena, render_mode="human") as env:
        env.reset(seed=0)
        episodes = [episode[:2] for episode in drive(env)]
    assert episodes == [("arrived", 9), ("stopped", 0)]


def test_keys_drive_the_khepera_and_r_restarts(type_in):
    type_in("+w . -w +r . . +-s +-LEFT")
    with gym.make(KHEPERA, start=(500, 200, 0), noise=0, render_mode="human") as env:
        env.reset(seed=0)
        poses = [env.unwrapped.pose for _ in drive(env)]
    assert poses == [(510, 200, 0), pytest.approx((495, 200, 0.07))]


@pytest.mark.parametrize(("dt", "rate"), [(0.1, 10), (0.025, 40)])
def test_the_lidar_robot_is_shown_in_real_time(type_in, dt, rate):
    rates = type_in("+UP . .")
    with gym.make(LIDAR, dt=dt, render_mode="human") as env:
        env.reset(seed=0)
        assert [episode.steps for episode in drive(env)] == [3]
    assert {*rates} == {env.metadata["render_fps"]} == {rate}


def test_the_command_passes_its_options_on(type_in, monkeypatch, capsys):
    type_in("+UP . .")
    assert main(["play", "--map", "box"]) == 2
    assert "no display" in capsys.readouterr().err
    assert main(["play", "--faults", '{"kind": "stuck", "sensor": 12}']) == 2
    assert "sensor must be" in capsys.readouterr().err
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "x11")
    assert main(["play", "--env", KHEPERA, "--map", "maze"]) == 0
    assert "episode 1: stopped after 3 steps" in capsys.readouterr().out


def test_a_users_task_is_driven_by_its_own_keys(scanner, type_in, monkeypatch, capsys):
    type_in("+UP . -UP")
    monkeypatch.setattr(pygame.display, "get_driver", lambda: "x11")
    assert main(["play", "--env", scanner]) == 2
    assert "cannot be driven by keyboard" in capsys.readouterr().err
    monkeypatch.setattr(TASKS[scanner], "drive", lambda _, keys: [1, 0] if "up" in keys else None)
    assert main(["play", "--env", scanner]) == 0
    assert "stopped after 2 steps, return 0.2" in capsys.readouterr().out
