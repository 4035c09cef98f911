"""Stable-Baselines3's PPO as a trainer. Only `learner` and `vec_env` need torch."""
