"""CMA-ES over a small recurrent network."""
