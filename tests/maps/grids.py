"""Small grids, and the files that hold them."""

import numpy as np
from PIL import Image

# No symmetry, no border, and not square.
ROWS = [
    "..........@@",
    ".@@.........",
    ".@..........",
    "......T.....",
    "............",
    "@...........",
    "@@@......@..",
]
ROS = """image: {image}
resolution: 0.05
origin: [-1.5, -2.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
"""


def cells(rows=ROWS):
    """Blocked cells with y up."""
    return np.array([[cell != "." for cell in row] for row in rows[::-1]])


def movingai(rows=ROWS):
    return f"type octile\nheight {len(rows)}\nwidth {len(rows[0])}\nmap\n" + "\n".join(rows) + "\n"


def image(blocked, wall=0, floor=254):
    return Image.fromarray(np.where(blocked[::-1], wall, floor).astype(np.uint8))


def write(folder, name, content):
    path = folder / name
    if isinstance(content, Image.Image):
        content.save(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_ros(folder, blocked, origin=(-1.5, -2, 0)):
    """A map with cells of 5 cm."""
    write(folder, "lab.pgm", image(blocked))
    text = ROS.format(image="lab.pgm").replace("[-1.5, -2.0, 0.0]", str(list(origin)))
    return write(folder, "lab.yaml", text)


def outlines(side, *insets):
    """A square grid with a square outline, one cell thick, at each distance from its edges."""
    steps = np.minimum(np.arange(side), np.arange(side)[::-1])
    return np.isin(np.minimum.outer(steps, steps), insets)


def two_rooms(door):
    """120 x 60 cells, parted by a wall with a door this many cells wide."""
    blocked = np.zeros((60, 120), bool)
    blocked[:, 58:61] = True
    blocked[20 : 20 + door, 58:61] = False
    return blocked
