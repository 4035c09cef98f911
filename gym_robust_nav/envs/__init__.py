"""The Gymnasium environments: thin adapters over `gym_robust_nav.sim`."""
