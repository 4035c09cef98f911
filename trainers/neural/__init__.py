"""The neural network that CMA-ES and PPO both train."""
