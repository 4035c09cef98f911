"""Draws a simulation's state."""

from gym_robust_nav.rendering.frames import Painter

__all__ = ["Painter"]
