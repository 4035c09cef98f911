"""Wall covered counts beside the reward, so that rocking on one spot wins nothing."""

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA, evaluate
from gym_robust_nav.robustness import Condition
from gym_robust_nav.seeds import Purpose, derive_seeds
from tests.trainers.small import small_trainer
from trainers import load_champion
from trainers.env import TrainingEnv
from trainers.experiments import gnp_paper
from trainers.experiments.accidents import accidents
from trainers.experiments.claims import FAILS
from trainers.gnp.controller import network_controller
from trainers.gnp.network import Network
from trainers.khepera import WallTest

FACING_A_WALL = {"map": "box", "start": (940, 500, 0)}


def rocker_and_follower():
    """One network goes in and out of the reward's band. The other follows the wall, slowly."""
    follower = load_champion("gnp-paper").controller.nodes.copy()
    follower["value"][32:] *= 0.3
    rocker = np.zeros_like(follower)  # (value, Q, channel, next, otherwise); it starts at node 0
    rocker[0] = 0.1, 0, 2, 32, 34
    rocker[32], rocker[33] = (-1, 0, 0, 33, 33), (-1, 0, 1, 0, 0)
    rocker[34], rocker[35] = (1, 0, 0, 35, 35), (1, 0, 1, 0, 0)
    return np.array([rocker, follower])


@pytest.mark.parametrize(("count_walls", "winner"), [(False, 0), (True, 1)])
def test_a_rocker_with_the_best_reward_is_not_champion(count_walls, winner):
    trainer = small_trainer(
        "gnp", count_walls=count_walls, max_episode_steps=1_000, **FACING_A_WALL
    )
    finalists = trainer.ranked = rocker_and_follower()
    assert np.array_equal(trainer.champion().nodes, finalists[winner])


@pytest.mark.parametrize("mode", [None, "vector_entry_point", "sync"])
def test_the_share_is_the_one_that_evaluate_gives(mode):
    best = load_champion("gnp-paper").controller
    env = gym.make_vec(KHEPERA, 3, mode, max_episode_steps=300) if mode else KHEPERA
    networks = network_controller(best.nodes[None], best.judgments, best.sarsa)
    seeds = derive_seeds(Purpose.TEST, 4, 0)
    [found] = WallTest(TrainingEnv(env, {}, 300, 1), 8).covered(networks, np.zeros(1, int), seeds)
    report = evaluate(best.policy(), KHEPERA, Condition("short", steps=300), 4)
    assert found == pytest.approx(report.trials[0].outcomes["wall_covered"].mean())


def test_a_rocker_does_not_pass_for_a_robot_that_works():
    best = load_champion("gnp-paper").controller
    policy = Network(rocker_and_follower()[0], 32, best.sarsa, best.ports).policy()
    policy.env_id, policy.env_settings = KHEPERA, FACING_A_WALL
    test = accidents(policy, 2, 1)
    assert test.scores[0] > 0.35
    tests = dict.fromkeys([gnp_paper.SARSA, gnp_paper.STOPPED, gnp_paper.PLAIN], test)
    seed = dict.fromkeys(tests, gnp_paper.Trained(np.ones((2, 2)), tests))
    [works] = [it for it in gnp_paper.claims([seed] * 3) if "works well" in it.claim]
    assert works.verdict == FAILS
