"""Late commands, slip, turned rays, bursts, spikes and a user's own kind, in every form."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from gym_robust_nav import KHEPERA, NAVIGATION, rng
from gym_robust_nav.faults import (
    ActionDelay,
    Burst,
    Misaligned,
    SensorFault,
    Slip,
    Spike,
    WeakWheel,
    register_fault,
)
from gym_robust_nav.maps import Map
from tests.episodes import script
from tests.faults.forms import WRAPPERS, every_form, every_keyword, make, play
from tests.oracles import tasks
from tests.oracles.geometry import Solids

IN_THE_OPEN = {"map": "box", "start": (500, 500, 0), "noise": 0}
AT_REST = [(0, 0)] * 999


@register_fault
@dataclass(frozen=True)
class Sluggish(SensorFault):
    kind = "sluggish"
    memory_size = 1
    share: float = 0.5
    jitter: float = 0.0

    @staticmethod
    def effect(reading, fault, now):
        now.memory[0] += fault.share * (reading - now.memory[0])
        return now.memory[0] + fault.jitter * rng.uniform(now.key)


@every_form
@pytest.mark.parametrize(("env_id", "idle"), [(NAVIGATION, 3), (KHEPERA, (0, 0))])
@pytest.mark.parametrize(("steps", "start", "stop"), [(1, 0, None), (4, 0, None), (3, 10, 20)])
def test_late_commands_equal_a_shifted_script(form, env_id, idle, steps, start, stop):
    actions = [*script(env_id, 30)]
    shifted = [
        ([idle] * steps + actions)[i] if start <= i + 1 < (stop or 99) else action
        for i, action in enumerate(actions)
    ]
    late = play(form, env_id, ActionDelay(steps, start=start, stop=stop), actions)
    for ours, expected in zip(late[:5], play(form, env_id, [], shifted)[:5], strict=True):
        np.testing.assert_array_equal(ours, expected)


@every_keyword
def test_slip_takes_a_uniform_share_from_both_the_move_and_the_turn(form):
    poses = play(form, KHEPERA, Slip(0.4), [(0.2, 1)] * 999, **IN_THE_OPEN).poses[0]
    dx, dy, turns = np.diff(poses, axis=0).T
    moved, turned = np.hypot(dx, dy) / 3, tasks.wrapped(turns) / 0.08
    assert moved == pytest.approx(turned, abs=1e-5)
    assert stats.kstest(moved, "uniform", (0.6, 0.4)).pvalue > 0.001
    assert stats.pearsonr(moved[1:], moved[:-1]).pvalue > 0.001


@every_keyword
def test_a_misaligned_khepera_sensor_looks_along_its_turned_ray(form, monkeypatch):
    settings = {"map": Map((130, 130)), "start": (60, 60, 0), "noise": 0}
    faults, actions = Misaligned([2, 5], 0.6, start=3, stop=30), [(-0.9, 1)] * 35
    played, solids = play(form, KHEPERA, faults, actions, **settings), Solids(settings["map"])
    healthy = play(form, KHEPERA, [], actions, **settings)
    np.testing.assert_array_equal(played.true, healthy.seen)
    np.testing.assert_array_equal(played.rewards, healthy.rewards)
    usual = tasks.SENSORS
    turned = [(x, y, d + np.degrees(0.6) * (i in (2, 5))) for i, (x, y, d) in enumerate(usual)]
    for step, (seen, pose) in enumerate(zip(played.seen[0], played.poses[0], strict=True)):
        monkeypatch.setattr(tasks, "SENSORS", turned if 3 <= step < 30 else usual)
        least, most = tasks.khepera_readings(solids, pose)
        assert (np.subtract(least, 1e-4) < seen).all() and (seen < np.add(most, 1e-4)).all()
        assert np.flatnonzero(played.faulty[0, step]).tolist() == [2, 5] * (3 <= step < 30)
    assert np.abs(played.seen - played.true).max() > 0.1


@every_keyword
def test_navigations_rays_can_be_turned_to_look_behind(form):
    world = gym.make(NAVIGATION, disturbance=0).unwrapped.simulation.world(0)
    played = play(form, NAVIGATION, Misaligned("all", 3.0), [0] * 20 + [1, 0] * 16, disturbance=0)
    solids = Solids(world)
    for seen, (x, y, heading) in zip(played.seen[0, :, 5:], played.poses[0], strict=True):
        least, most = tasks.navigation_rays(solids, (x, y, heading + 3))
        assert (np.subtract(least, 1e-4) < seen).all() and (seen < np.add(most, 1e-4)).all()
    assert (played.seen[0, :, 5:] < 1).any() and played.faulty[0, :, 5:].all()


@every_form
@pytest.mark.parametrize(
    ("given", "enters", "stays"),
    [({}, 0.028, 0.82), ({"probability": 0.3, "persistence": 0.4}, 0.3, 0.4)],
)
def test_bursts_are_a_markov_chain(form, given, enters, stays):
    played = play(form, KHEPERA, Burst("all", 1, **given), AT_REST, range(3), **IN_THE_OPEN)
    assert set(played.seen.ravel()) == {0, 1}
    np.testing.assert_array_equal(played.faulty, played.seen == 1)
    before, after = played.faulty[:, :-1], played.faulty[:, 1:]
    for outcomes, chance in (after[~before], enters), (after[before], stays):
        assert stats.binomtest(outcomes.sum(), outcomes.size, chance).pvalue > 0.001
    assert abs(np.corrcoef(after[..., 0].ravel(), after[..., 1].ravel())[0, 1]) < 0.15


@every_form
@pytest.mark.parametrize(("given", "chance"), [({}, 0.016), ({"probability": 0.2}, 0.2)])
def test_spikes_are_uniform_over_the_sensors_range_and_last_one_step(form, given, chance):
    played = play(form, NAVIGATION, Spike([3, 4], **given), [3] * 3_000, range(2))
    spikes = played.seen[..., 3:5] != played.true[..., 3:5]
    np.testing.assert_array_equal(played.faulty[..., 3:5], spikes)
    for outcomes in spikes, spikes[:, 1:][spikes[:, :-1]]:
        assert stats.binomtest(outcomes.sum(), outcomes.size, chance).pvalue > 0.001
    assert stats.kstest(played.seen[..., 3:5][spikes], "uniform", (-1, 2)).pvalue > 0.001


@every_form
def test_neutral_values_equal_no_fault(form):
    faults = [ActionDelay(0), Burst("all", 1, probability=0), Spike("all", probability=0)]
    faults += [Slip(0), Misaligned("all", 0), WeakWheel("random", 1)] * ("keyword" in form)
    healthy, broken = (play(form, KHEPERA, each, script(KHEPERA, 100)) for each in ([], faults))
    for name in "seen", "poses", "rewards":
        np.testing.assert_array_equal(getattr(healthy, name), getattr(broken, name))


@every_form
def test_a_users_own_kind_has_its_effect_its_memory_and_its_ranges(form):
    fault = {"kind": "sluggish", "sensor": 2, "share": [0.1, 0.9], "start": 3}
    played = play(form, NAVIGATION, fault, [0] * 12, range(3))
    for seen, true, [drawn] in zip(played.seen, played.true, played.drawn, strict=True):
        level, expected = 0, []
        for reading in true[:, 2]:
            expected.append(level := level + drawn["share"] * (reading - level))
        assert seen[:, 2] == pytest.approx([*true[:3, 2], *expected[3:]], abs=1e-6)
    assert len({drawn["share"] for [drawn] in played.drawn}) == 3


def test_a_kind_that_is_not_registered_is_refused():
    @dataclass(frozen=True)
    class Unknown(Sluggish):
        pass

    with pytest.raises(ValueError, match="Unknown needs the decorator @register_fault"):
        gym.make(KHEPERA, faults=Unknown(0))


@pytest.mark.parametrize("kind", WRAPPERS)
@pytest.mark.parametrize(
    ("fault", "lacking"),
    [(Slip(0.1), "wheels"), (WeakWheel("left", 0.5), "wheels"), (Misaligned(0, 0.1), "rays")],
)
def test_a_wrapper_says_what_only_the_keyword_can_break(kind, fault, lacking):
    with pytest.raises(ValueError, match=rf"\({fault.kind}\).*faults= keyword.*with {lacking}"):
        make(f"{kind} wrapper", KHEPERA, fault)


@every_keyword
@pytest.mark.parametrize(
    ("fault", "settings", "message"),
    [
        (Slip(0.1), {}, "a task with wheels"),
        (Misaligned(0, 0.1), {"observation": "paper"}, "a task with rays"),
        (Misaligned(2, 0.1), {}, "sensor must be from 5 to 9"),
    ],
)
def test_a_task_says_what_it_lacks(form, fault, settings, message):
    with pytest.raises(ValueError, match=message):
        make(form, NAVIGATION, fault, **settings)
