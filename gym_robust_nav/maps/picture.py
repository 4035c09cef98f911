"""Draws the parts of a map: walls, obstacles, the start and the target."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from gym_robust_nav._native import Array
from gym_robust_nav.geometry.robots import Body
from gym_robust_nav.geometry.scene import Floor
from gym_robust_nav.maps.base import BaseMap
from gym_robust_nav.maps.canvas import FINE, Canvas, Colour, View
from gym_robust_nav.maps.frame import Frame
from gym_robust_nav.maps.raster import covered, open_box
from gym_robust_nav.maps.shapes import Shape

FLOOR, WALL = (248, 247, 243), (47, 56, 72)
OBSTACLE, OBSTACLE_EDGE = (176, 187, 202), (128, 142, 163)
MOVED, MOVED_EDGE, GHOST = (247, 183, 92), (205, 132, 30), (251, 233, 205)
ROBOT, TARGET = (31, 111, 214), (22, 160, 95)
TEXT, WHITE = (226, 231, 239), (255, 255, 255)

_SHADED = (214, 234, 248)
_GRID = (128, 142, 163, 70)

TINY = 2.5  # a robot with a radius of fewer pixels is hard to see

_CORNERS = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
_ARROWHEAD = np.array([(0.75, 0), (-0.44, 0.41), (-0.2, 0), (-0.44, -0.41)])
_LARGEST, _SMALLEST = (768, 608), (384, 64)  # a picture's width and height, in pixels
_BORDER = 8
_LABEL_ROOM = 16  # The labels along the bottom edge take so many pixels.
_ROUND_ENDS = 0.1  # This share of a view's length is shown round a start or a target.
_CAPTION = 32  # sides are multiples of 16, which video encoders want


def view_of(arena: BaseMap) -> View:
    """A view of all the floor. It leaves out a scanned map's solid margins, and any outskirts."""
    low, high = open_box(arena.size, arena.walls)
    largest = _LARGEST
    if band := arena.outskirts:
        ends = [place[:2] for place in (arena.start, arena.target) if place]
        room = _ROUND_ENDS * (max(arena.size) - 2 * band)
        points = np.array([(band, band), np.subtract(arena.size, band), *ends])
        margins = np.array([0, 0, *[room] * len(ends)])[:, None]
        low, high = (points - margins).min(axis=0), (points + margins).max(axis=0)
        largest = _LARGEST[0], _LARGEST[0]  # Such a world is often a tall, narrow course.
    pixel = float(((high - low) / np.subtract(largest, 2 * _BORDER)).max())
    needed = np.ceil(((high - low) / pixel + 2 * _BORDER) / 16 - 1e-6) * 16
    width, height = np.maximum(needed, _SMALLEST).astype(int).tolist()
    x, y = ((low + high) / 2).tolist()
    return View(x - pixel * width / 2, y + pixel * height / 2, pixel, width, height)


def draw_walls(size: tuple[float, float], walls: Sequence[Shape], view: View) -> Canvas:
    cell, rows, columns = view.pixel / FINE, view.height * FINE, view.width * FINE
    bottom = view.top - view.height * view.pixel
    solid = covered(walls, (view.left, bottom), cell, rows, columns)
    xs, ys = view.left + (np.arange(columns) + 0.5) * cell, bottom + (np.arange(rows) + 0.5) * cell
    solid[:, (xs < 0) | (xs > size[0])] = solid[(ys < 0) | (ys > size[1])] = True
    samples = Image.fromarray(solid[::-1].astype(np.uint8))
    samples.putpalette([*FLOOR, *WALL])
    canvas = Canvas(view, samples.convert("RGB"))
    for wall in walls:  # or a thin one could fall between the samples
        canvas.outline(wall, 0, WALL, 1 / FINE)
    return canvas


def draw_obstacles(
    canvas: Canvas, obstacles: Sequence[Shape], offsets: Array, original: Array
) -> None:
    """Those that have moved stand out, beside a trace of where they were."""
    has_moved = (offsets != original).any(axis=1)
    moved = np.flatnonzero(has_moved).tolist()
    for i in moved:
        canvas.fill(obstacles[i], original[i], GHOST)
        canvas.outline(obstacles[i], original[i], MOVED, 0.7)
    for i in np.flatnonzero(~has_moved).tolist():
        canvas.fill(obstacles[i], offsets[i], OBSTACLE)
        canvas.outline(obstacles[i], offsets[i], OBSTACLE_EDGE, 0.7)
    for i in moved:
        canvas.fill(obstacles[i], offsets[i], MOVED)
        canvas.outline(obstacles[i], offsets[i], MOVED_EDGE, 0.7)


def draw_target(canvas: Canvas, place: Any, colour: Colour, radius: float = 0) -> None:
    radius = max(radius, 10 * canvas.view.pixel)
    canvas.disc(place, radius, (*colour, 45))
    canvas.circle(place, radius, colour, 1.5)
    canvas.disc(place, 4 * canvas.view.pixel, colour)


def draw_body(canvas: Canvas, place: Any, heading: float, body: Body, colour: Colour) -> None:
    """A robot, with an arrowhead for its heading. A ring points out one that is hard to see."""
    pixel, cos, sin = canvas.view.pixel, math.cos(heading), math.sin(heading)
    turn = np.array([(cos, sin), (-sin, cos)])
    if body.radius < TINY * pixel:
        canvas.circle(place, 9 * pixel, colour, 1.3)
        body = Body.disc(max(body.radius, 1.5 * pixel))
    if body.half_length:
        canvas.polygon(place + (_CORNERS * body[:2]) @ turn, colour)
    else:
        canvas.disc(place, body.radius, colour)
    canvas.polygon(place + (min(body[:2]) or body.radius) * _ARROWHEAD @ turn, WHITE)


def with_caption(image: Image.Image, *phrases: tuple[str, Colour]) -> Image.Image:
    """An image above a line of text."""
    page = Image.new("RGB", (image.width, image.height + _CAPTION), WALL)
    page.paste(image)
    draw, x = ImageDraw.Draw(page), _BORDER + 4.0
    for text, colour in phrases:
        for word in text.split():  # the font's own spaces are too narrow at this size
            draw.text((x, image.height + _CAPTION / 2 - 3), word, colour, _font(14), "lm")
            x += round(_font(14).getlength(word)) + 5
        x += 14
    return page


def draw_map(
    arena: BaseMap,
    body: Body | None = None,
    note: str = "",
    floor: Floor | None = None,
    in_frame: bool = False,
) -> Image.Image:
    """A map, with a robot of this body at its start, its floor shaded, and a note below it.

    With `in_frame`, the grid and the caption give the coordinates of the map's frame.
    """
    if in_frame and not arena.frame:
        raise ValueError("this map has no frame: only ROS maps and Gazebo worlds bring one")
    frame = (in_frame and arena.frame) or Frame()
    canvas = draw_walls(arena.size, arena.walls, view_of(arena))
    if floor:
        _shade(canvas, floor, body.radius if body else 0)
    labels = _draw_grid(canvas, arena.size, frame)
    unmoved = np.zeros((len(arena.obstacles), 2))
    draw_obstacles(canvas, arena.obstacles, unmoved, unmoved)

    def show(place: Any) -> str:
        pixel = canvas.view.pixel * frame.metres_per_unit
        return ", ".join(_rounded(value, pixel) for value in frame.from_map(place[:2]))

    width, height = np.multiply(arena.size, frame.metres_per_unit)
    phrases: list[tuple[str, Colour]] = [(f"{width:g} x {height:g}{' m' * in_frame}{note}", TEXT)]
    if arena.start:
        x, y, heading = arena.start
        draw_body(canvas, (x, y), heading, body or Body.disc(8 * canvas.view.pixel), ROBOT)
        phrases.append((f"start ({show(arena.start)})", (140, 188, 255)))
    if arena.target:
        draw_target(canvas, arena.target, TARGET)
        phrases.append((f"target ({show(arena.target)})", (116, 220, 168)))
    image = canvas.image()
    draw = ImageDraw.Draw(image)
    for place, text, anchor in labels:
        draw.text(place, text, TEXT, _font(11), anchor, stroke_width=2, stroke_fill=WALL)
    return with_caption(image, *phrases)


def _shade(canvas: Canvas, floor: Floor, radius: float) -> None:
    """Tint the ground that a robot covers as its centre ranges over the floor."""
    from scipy import ndimage

    view, samples = canvas.view, np.array(canvas.samples)
    step, is_ground = view.pixel / FINE, (samples == FLOOR).all(axis=2)
    ys = view.top - (np.arange(samples.shape[0]) + 0.5) * step
    xs = view.left + (np.arange(samples.shape[1]) + 0.5) * step
    rows, columns = (
        np.clip(offsets // floor.cell + 1, 0, count + 1).astype(int)
        for offsets, count in zip(
            (ys - floor.bottom, xs - floor.left), floor.cells.shape, strict=True
        )
    )
    centres = np.pad(floor.cells, 1)[np.ix_(rows, columns)] & is_ground
    # Growing it only over the ground keeps the tint from crossing a thin wall.
    swept = ndimage.binary_dilation(centres, None, math.ceil(1.5 * radius / step) or 1, is_ground)
    samples[swept] = _SHADED
    canvas.samples.paste(Image.fromarray(samples))


def _draw_grid(
    canvas: Canvas, size: tuple[float, float], frame: Frame
) -> list[tuple[Any, str, str]]:
    """Faint lines to read coordinates from. Returns the place, text and anchor of their labels."""
    view, labels = canvas.view, list[tuple[Any, str, str]]()
    least = 64 * view.pixel * frame.metres_per_unit
    decade = 10 ** math.floor(math.log10(least))
    step = next(n * decade for n in (1, 2, 5, 10) if n * decade >= least)
    right, bottom = view.left + view.width * view.pixel, view.top - view.height * view.pixel
    corners = frame.from_map(list(itertools.product((view.left, right), (bottom, view.top))))
    box = np.array([corners.min(axis=0), corners.max(axis=0)])
    for axis, name in enumerate("xy"):
        for value in np.arange(math.ceil(box[0, axis] / step), box[1, axis] / step) * step:
            ends = frame.to_map(np.where(np.arange(2) == axis, value, box))
            (x, y), (dx, dy) = ends[0], ends[1] - ends[0]
            # A line's label stands where it meets the picture's bottom or left edge.
            if abs(dy) > abs(dx):
                x += (bottom - y) * dx / dy
                at, extent = x, size[0]
                place, anchor = (view.to_pixels((x, 0))[0], view.height - 2), "mb"
            else:
                y += (view.left - x) * dy / dx
                at, extent = y, size[1]
                place, anchor = (2, view.to_pixels((0, y))[1]), "lm"
            is_inside = view.pixel < at < extent - view.pixel
            if is_inside or frame.origin[2]:
                canvas.line(ends, _GRID, 0.7)
            if is_inside and not (anchor == "lm" and place[1] > view.height - _LABEL_ROOM):
                prefix = f"{name}=" if frame.origin[2] else ""  # a turned frame's axes need names
                labels.append((place, prefix + _rounded(value, step), anchor))
    return labels


def _rounded(value: float, precision: float) -> str:
    """With just the decimals that show a difference of `precision`."""
    return f"{value:z.{max(0, math.ceil(-math.log10(precision) - 1e-9))}f}"


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
