"""A reward of your own: navigation in which every bump costs. GP trains on it, compiled."""

import trainers
from gym_robust_nav import evaluate
from gym_robust_nav.tasks import register_task, setting
from gym_robust_nav.tasks.navigation import Navigation

progress = Navigation.reward


@register_task
class CarefulNavigation(Navigation):
    env_id = "CarefulNav-v0"
    bump_cost: float = setting(1.0, "What a blocked move costs.", 0, 100)

    @staticmethod
    def reward(params, robot, observation):
        return progress(params, robot, observation) - params.bump_cost * robot.bumped


if __name__ == "__main__":
    short = {"preset": "paper", "generations": 30, "worlds": 8, "max_episode_steps": 4_000}
    policies = {
        env: trainers.train("gp", env=env, **short).champion.policy()
        for env in ("RobustNav-v0", "CarefulNav-v0")
    }
    evaluate(policies, "RobustNav-v0", "nominal", episodes=200).show()
