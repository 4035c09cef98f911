"""Draws in a map's own coordinates, on an image that is enlarged so that edges come out smooth."""

import math
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from gym_robust_nav._native import Array
from gym_robust_nav.maps.shapes import Disc, Shape

FINE = 3  # samples along the side of a pixel
Colour = tuple[int, ...]  # RGB or RGBA


class View(NamedTuple):
    """The part of a map that an image shows."""

    left: float
    top: float
    pixel: float  # its side, in the map's units
    width: int  # in pixels, like the next
    height: int

    def resized(self, width: int, height: int) -> "View":
        """The view with the same centre and scale."""
        left = self.left - (width - self.width) / 2 * self.pixel
        top = self.top + (height - self.height) / 2 * self.pixel
        return View(left, top, self.pixel, width, height)

    def to_pixels(self, points: Any) -> Array:
        return np.asarray((np.asarray(points) - (self.left, self.top)) / (self.pixel, -self.pixel))


class Canvas:
    """Places and radii are in the map's units. The widths of lines are in pixels."""

    def __init__(self, view: View, samples: Image.Image) -> None:
        self.view, self.samples = view, samples
        self._draw = ImageDraw.Draw(samples, "RGBA")

    def copy(self) -> "Canvas":
        return Canvas(self.view, self.samples.copy())

    def around(self, points: Array, margin: float) -> tuple["Canvas", tuple[int, int]]:
        """A copy of the part within some pixels of some points, and the pixel where it begins."""
        view, pixels = self.view, self.view.to_pixels(points)
        size = np.array([view.width, view.height])
        x, y = np.clip(pixels.min(axis=0) - margin, 0, size - 1).astype(int).tolist()
        right, bottom = np.clip(pixels.max(axis=0) + margin + 1, 1, size).astype(int).tolist()
        part = View(
            view.left + x * view.pixel, view.top - y * view.pixel, view.pixel, right - x, bottom - y
        )
        samples = self.samples.crop((FINE * x, FINE * y, FINE * right, FINE * bottom))
        return Canvas(part, samples), (x, y)

    def image(self) -> Image.Image:
        return self.samples.reduce(FINE)

    def line(self, points: Any, colour: Colour, width: float) -> None:
        self._draw.line(self._samples_at(points), colour, max(round(width * FINE), 1))

    def polygon(self, points: Any, colour: Colour) -> None:
        self._draw.polygon(self._samples_at(points), colour)

    def disc(self, centre: Any, radius: float, colour: Colour) -> None:
        self._draw.circle(self._samples_at(centre), radius * FINE / self.view.pixel, colour)

    def circle(self, centre: Any, radius: float, colour: Colour, width: float) -> None:
        size = radius * FINE / self.view.pixel
        self._draw.circle(self._samples_at(centre), size, None, colour, math.ceil(width * FINE))

    def fill(self, shape: Shape, offset: Any, colour: Colour) -> None:
        """For shapes without holes."""
        if isinstance(shape, Disc):
            self.disc(shape.centre + offset, shape.radius, colour)
        else:
            self.polygon(shape.points + offset, colour)

    def outline(self, shape: Shape, offset: Any, colour: Colour, width: float) -> None:
        if isinstance(shape, Disc):
            self.circle(shape.centre + offset, shape.radius, colour, width)
        else:
            for ring in shape.rings:
                self.line(np.concatenate([ring, ring[:1]]) + offset, colour, width)

    def _samples_at(self, points: Any) -> list[float]:
        return list((self.view.to_pixels(points) * FINE).ravel().tolist())
