"""The pieces of C that each kind of controller supplies."""

import textwrap
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav import rng

# It gives the same numbers as `gym_robust_nav.rng`.
RANDOM = f"""
/* Output number `counter` of the SplitMix64 generator that is seeded with `key`. */
static uint64_t draw(uint64_t key, uint64_t counter) {{
    uint64_t bits = key + (counter + 1) * 0x9E3779B97F4A7C15u;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBu;
    return bits ^ (bits >> 31);
}}

static uint64_t first_key(uint64_t seed) {{
    return draw(draw(draw(draw(seed, 0), 0), {rng.POLICY}), 0);
}}
"""


class CSource(NamedTuple):
    """C99 text. The two bodies see the arguments of `controller_reset` and `controller_act`."""

    observations: int  # It reads so many values.
    actions: int  # It writes so many.
    state: str  # These are the fields of `controller_state`.
    definitions: str  # These are its tables and static functions.
    reset: str
    act: str
    note: str = "It ignores the reward and the seed."  # It goes into the header's comment.


def literal(number: Any) -> str:
    """A float is written with the fewest digits that give back the same float32."""
    return f"{np.float32(number)!s}f" if isinstance(number, float | np.floating) else str(number)


def table(kind: str, name: str, values: Any) -> str:
    """A constant array of numbers, or of structs if each value is a tuple."""
    entries = [
        f"{{{', '.join(map(literal, value))}}},"
        if isinstance(value, tuple)
        else literal(value) + ","
        for value in values
    ]
    lines = entries if isinstance(values[0], tuple) else textwrap.wrap(" ".join(entries), 96)
    rows = "".join(f"    {line}\n" for line in lines)
    return f"static const {kind} {name}[{len(entries)}] = {{\n{rows}}};\n"
