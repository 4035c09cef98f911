"""Evolve GNP-SARSA on somebody else's env, and test it in 200 fresh episodes."""

import gymnasium as gym
import numpy as np
import tyro

import trainers

EPISODES = 200


def main(seed: int = 0) -> None:
    run = trainers.train("gnp", env="CartPole-v1", seed=seed)
    policy, envs = run.champion.policy(), gym.make_vec("CartPole-v1", EPISODES)
    observations, _ = envs.reset(seed=seed)  # training derives its seeds, so it never saw this one
    policy.reset(range(EPISODES))
    rewards, returns, playing = np.zeros(EPISODES), np.zeros(EPISODES), np.ones(EPISODES, bool)
    while playing.any():
        observations, rewards, terminated, truncated, _ = envs.step(
            policy.act(observations, rewards)
        )
        returns += rewards * playing
        playing &= ~(terminated | truncated)
    print(f"{run.folder}: mean return {returns.mean():.1f}")


if __name__ == "__main__":
    tyro.cli(main)
