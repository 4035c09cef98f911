"""Genetic Network Programming with SARSA, after Park, Mabu and Hirasawa."""
