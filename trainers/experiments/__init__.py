"""Many runs at once: sweeps, and the papers' experiments."""
