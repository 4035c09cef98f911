"""Worlds for the robots: built in, generated, made in Python or read from a file."""

from gym_robust_nav.maps.frame import Frame
from gym_robust_nav.maps.layouts import generate_layout
from gym_robust_nav.maps.map import Map
from gym_robust_nav.maps.shapes import Disc, Polygon

__all__ = ["Disc", "Frame", "Map", "Polygon", "generate_layout"]
