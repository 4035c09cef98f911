"""Faults that each episode draws, and the ground truth about them, in every form."""

import json
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from gym_robust_nav import KHEPERA, NAVIGATION
from gym_robust_nav.faults import Bias, Delay, Dropout, Gain, Noise, OneOf, Stuck, WeakWheel
from tests.episodes import script
from tests.faults.forms import every_form, every_keyword, make, play
from tests.wrappers.lanes import DRAWN_FAULTS, KEYWORD_FAULTS

MANY = range(1_000)
MARK = 0.125  # No sound sensor reads exactly this.


def first_observations(form, faults, env_id=KHEPERA):
    """In the middle of the empty box, a sound Khepera reads only zeros."""
    settings = {"map": "box", "start": (500, 500, 0)} if env_id == KHEPERA else {}
    played = play(form, env_id, faults, seeds=MANY, **settings)
    return played.seen[:, 0], played.drawn


def assert_shares(outcomes, shares):
    counts = Counter(outcomes)
    assert counts.keys() == shares.keys()
    expected = np.multiply([*shares.values()], counts.total())
    assert stats.chisquare([counts[key] for key in shares], expected).pvalue > 0.001


def marked(observations):
    return [tuple(np.flatnonzero(row == MARK).tolist()) for row in observations]


@every_form
def test_each_fault_has_its_own_chance(form):
    faults = [Stuck([0, 2], MARK, chance=0.3), Stuck(4, MARK, chance=0.5), Stuck(5, MARK, chance=0)]
    seen, drawn = first_observations(form, faults)
    assert_shares(marked(seen), {(): 0.35, (0, 2): 0.15, (4,): 0.35, (0, 2, 4): 0.15})
    assert [len(each) for each in drawn] == (seen[:, [0, 4]] == MARK).sum(axis=1).tolist()


@every_form
def test_a_severity_is_uniform_over_its_range_and_lasts_an_episode(form):
    faults = [{"kind": "bias", "sensor": [0, 3], "value": [0.2, 0.5]}, Stuck(1, (0, 1))]
    played = play(form, KHEPERA, faults, [(0, 0)], MANY, map="box", start=(500, 500, 0))
    seen = played.seen[:, 0]
    assert (played.seen[:, 1] == seen).all() and (seen[:, 0] == seen[:, 3]).all()
    assert stats.kstest(seen[:, 0], "uniform", (0.2, 0.3)).pvalue > 0.001
    assert stats.pearsonr(seen[:, 0], seen[:, 1]).pvalue > 0.001
    assert (np.float32([each[0]["value"] for each in played.drawn]) == seen[:, 0]).all()


@every_form
def test_a_range_of_whole_numbers_includes_both_ends(form):
    played = play(form, NAVIGATION, Delay(2, (1, 3)), [0] * 4, range(300))
    lags = 4 - (played.true[:, :, 2] == played.seen[:, 4:, 2]).argmax(axis=1)
    assert_shares(lags.tolist(), dict.fromkeys((1, 2, 3), 1 / 3))
    assert [each[0]["steps"] for each in played.drawn] == lags.tolist()


@every_form
def test_one_of_picks_one_fault_for_each_episode(form):
    inner = {"kind": "one_of", "faults": [Stuck(2, MARK), Stuck([3, 5], MARK, chance=0.5)]}
    seen, drawn = first_observations(form, OneOf([Stuck(0, MARK), inner], chance=0.8))
    assert_shares(marked(seen), {(0,): 0.4, (2,): 0.2, (3, 5): 0.1, (): 0.3})
    assert [tuple(np.ravel([f["sensor"] for f in each])) for each in drawn] == marked(seen)


@every_form
def test_a_sector_is_any_run_of_neighbours(form):
    seen, drawn = first_observations(form, Stuck("random", MARK, width=3))
    assert_shares(marked(seen), {(i, i + 1, i + 2): 1 / 6 for i in range(6)})
    assert [tuple(each[0]["sensor"]) for each in drawn] == marked(seen)


@every_form
def test_all_and_random_mean_the_tasks_sensors(form, scanner):
    every = play(form, scanner, Stuck("all", MARK), beams=5)
    assert marked(every.seen[0]) == [(0, 1, 2, 3, 4)]
    some = play(form, scanner, Stuck("random", MARK), seeds=range(200), beams=5)
    assert_shares(marked(some.seen[:, 0]), {(i,): 0.2 for i in range(5)})
    assert marked(play(form, scanner, Stuck(5, MARK), beams=5).seen[0]) == [(5,)]


@every_keyword
def test_either_wheel_may_be_the_weak_one(form):
    settings = {"map": "box", "start": (500, 500, 0), "noise": 0}
    played = play(form, KHEPERA, WeakWheel("random", 0.5), [(1, 1)], range(400), **settings)
    wheels = ["left" if turn > 0 else "right" for turn in played.poses[:, 1, 2]]
    assert_shares(wheels, {"left": 0.5, "right": 0.5})
    assert [each[0]["wheel"] for each in played.drawn] == wheels


@every_form
@pytest.mark.parametrize("env_id", [NAVIGATION, KHEPERA])
def test_drawn_faults_leave_nothing_to_chance_and_replay_exactly(form, env_id):
    faults = [*DRAWN_FAULTS, *(KEYWORD_FAULTS[env_id] if "keyword" in form else [])]
    faults += [Noise(2, 0.05, stream=1), Dropout(3, 0.5, stream=1)]
    actions = script(env_id, 40)
    played = play(form, env_id, faults, actions, range(6))
    assert len({json.dumps(each) for each in played.drawn}) == 6
    for seed, drawn in enumerate(played.drawn):
        again = play(form, env_id, json.loads(json.dumps(drawn)), actions, [seed, 99])
        assert again.drawn == [drawn, drawn]
        for ours, theirs in zip(again[:5], played[:5], strict=True):
            np.testing.assert_array_equal(ours[0], theirs[seed])


@every_form
def test_fault_info_marks_what_is_affected_now_and_keeps_the_truth(form):
    faults = [Gain([2, 6], 1.0, start=2, stop=5), Bias(3, 0.05, start=4), Dropout(4, 0.5)]
    actions = script(NAVIGATION, 30)
    healthy, broken = (play(form, NAVIGATION, each, actions) for each in ([], faults))
    assert not healthy.faulty.any() and (healthy.true == healthy.seen).all()
    np.testing.assert_array_equal(broken.true, healthy.seen)
    expected = np.zeros((31, 10), bool)
    expected[2:5, [2, 6]] = expected[4:, 3] = True
    expected[:, 4] = broken.seen[0, :, 4] == 0
    assert 5 < expected[:, 4].sum() < 26
    np.testing.assert_array_equal(broken.faulty[0], expected, strict=True)


@every_form
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"kind": "stuck", "sensor": 0, "chance": 1.5}, "chance must be from 0 to 1"),
        ({"kind": "stuck", "sensor": 0, "value": [0.5, 0.1]}, r"value must be \(least, most\)"),
        ({"kind": "stuck", "sensor": 0, "value": [0, 2]}, "value must be from 0 to 1"),
        ({"kind": "stuck", "sensor": 0, "width": 2}, "width applies only"),
        ({"kind": "stuck", "sensor": "random", "width": 9}, "width must be from 1 to 8"),
        ({"kind": "delay", "sensor": 0, "steps": [0.5, 2]}, "steps"),
        ({"kind": "one_of", "faults": []}, "one or more"),
        ({"kind": "one_of", "faults": [Stuck(0)], "start": 3}, "start and stop belong"),
        ({"kind": "one_of", "faults": [Stuck(0, stream=3)]}, "stream belongs"),
        ({"kind": "one_of", "faults": [Stuck(0), Stuck(8)]}, "sensor must be from 0 to 7"),
    ],
    ids=str,
)
def test_a_bad_distribution_is_named(form, fault, message):
    with pytest.raises(ValueError, match=rf"faults\[0\].*{message}"):
        make(form, KHEPERA, [fault])
