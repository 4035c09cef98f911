"""Odd values, and ways to put them into files."""

import json
import re

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

ODD_NUMBERS = [0, -1, 1, 2, 7, 0.5, 2**16, 2**32, 2**64, 10**400, 1e39, 1e308, np.nan, np.inf]
ODD_WORDS = ["", "gp", "gnp", "move", "box", "RobustNav-v0", "KheperaWallFollow-v0", "\0", "\ud800"]
ODD = st.recursive(
    st.sampled_from([None, True, *ODD_NUMBERS, *ODD_WORDS]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("kind"), inner),
    max_leaves=3,
)
fuzzing = settings(max_examples=60, suppress_health_check=list(HealthCheck))


def put(data, path, value):
    for key in path[:-1]:
        data = data[key]
    data[path[-1]] = value


def paths(data, path=()):
    items = data.items() if type(data) is dict else enumerate(data) if type(data) is list else ()
    return [p for key, item in items for p in [(*path, key), *paths(item, (*path, key))]]


def spoil(file, data):
    content = json.loads(file.read_text())
    put(content, data.draw(st.sampled_from(paths(content))), data.draw(ODD))
    file.write_text(json.dumps(content))


def spoil_text(text, data):
    """The text with one of its numbers or quoted words replaced."""
    found = data.draw(st.sampled_from([*re.finditer(r"""-?\d[\d.]*|["']\w*["']""", text)]))
    new = data.draw(st.sampled_from([*map(str, ODD_NUMBERS), "", '""', "[]", "{}", "1,5", "true"]))
    return text[: found.start()] + new + text[found.end() :]
