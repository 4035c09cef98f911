"""Reads images as grids."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps.base import MAX_CELLS
from gym_robust_nav.maps.formats.checks import check_cells

SUFFIXES = ".png", ".pgm", ".pbm", ".ppm", ".pnm", ".bmp", ".gif", ".jpg", ".jpeg", ".tif", ".tiff"
ROS_UNKNOWN = 205  # the grey in which ROS saves what the robot has not seen
_ROS_FREE = 254
_IMAGE_FORMATS = ["PNG", "PPM", "BMP", "GIF", "JPEG", "TIFF"]


def read_image(path: Path) -> Array:
    """Dark is wall, and so is the unknown in an image that has only the three greys of ROS."""
    greys = greys_on_paper(path)
    is_from_ros = greys.max() == _ROS_FREE and np.isin(greys, (0, ROS_UNKNOWN, _ROS_FREE)).all()
    return greys < (_ROS_FREE if is_from_ros else 128)


def greys_on_paper(path: Path, paper: int = 255) -> Array:
    """The levels of an image that lies on paper of this level."""
    greys, opacity = read_greys(path)
    if opacity is None:
        return greys
    opacity = opacity.astype(np.uint16)
    return np.asarray((greys * opacity + paper * (255 - opacity) + 127) // 255)


def read_greys(path: Path) -> tuple[Array, Array | None]:
    """Levels from 0 to 255, with y up. The opacities come second, if the image has any."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        # Pillow warns of damaged metadata, and of sizes that the next line refuses.
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, "r", _IMAGE_FORMATS) as file,
        ):
            check_cells(*file.size)
            image = _decoded(file)
            ImageOps.exif_transpose(image, in_place=True)
    except Image.DecompressionBombError:
        raise ValueError(f"the image has more than {MAX_CELLS:,} cells, the limit") from None
    except UnidentifiedImageError:
        raise ValueError("not an image, or one whose header is damaged") from None
    except (OSError, SyntaxError, TypeError, EOFError, OverflowError) as error:
        raise ValueError(f"the image cannot be read: {error}") from None
    if image.mode == "F":
        raise ValueError("its pixels are floating-point numbers: save it with 8 or 16 bits")
    if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8, not scale them
        return np.asarray(np.asarray(image)[::-1] >> 8, np.uint8), None
    if image.has_transparency_data:
        pixels = np.asarray(image.convert("RGBA").convert("LA"))[::-1]
        return pixels[..., 0], pixels[..., 1]
    return np.asarray(image.convert("L"))[::-1], None


def _decoded(image: Any) -> Any:
    try:
        image.load()
    except (OSError, ValueError) as error:
        raise ValueError(f"the image is cut off or damaged ({error})") from None
    return image
