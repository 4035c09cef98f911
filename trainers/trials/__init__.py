"""Scores many controllers on the same episodes, in compiled rollouts or on a user's own env."""
