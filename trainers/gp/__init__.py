"""Genetic programming in perturbed worlds, after Chongstitvatana."""
