"""Vectors and squads, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gym_robust_nav._native import inline, kernel
from gym_robust_nav._native.vector_arrays import (
    gather,
    permute,
    put,
    put_pairs,
    scatter,
    smallest_of_rows,
    take,
    take_pairs,
)
from gym_robust_nav._native.loops import among, set_bits
from gym_robust_nav.sim.simd.squads import (
    Member,
    column,
    copy_member,
    member_at,
    new_squads,
    squad_at,
)
from gym_robust_nav._native.vectors import mask_of

seeds = st.integers(0, 2**32)
masks = st.integers(0, 255)
FIELDS = [("small", "f4"), ("marked", "?"), ("large", "i8"), ("other", "?")]


def as_bools(mask):
    return (mask >> np.arange(8) & 1).astype(bool)


@inline
def _formulas(f4, f8, i8, u8):
    """Python runs this on arrays, and a kernel on vectors."""
    floats = (f4 * 0.1 + 3) / f4, f4 * f8 - i8, i8 * 0.5, f8 + (f4 > 0)
    integers = (i8 >> 3) ^ (i8 << 2), (i8 & 1023) // 7, (u8 * u8) >> 60, i8 + (f4 <= f8)
    return floats, integers, (u8 > (u8 << 1)) & ~(i8 >= 0) | (f4 < -1)


@kernel
def _evaluate(f4, f8, i8, u8, floats, integers, truths):
    (a, b, c, d), (e, f, g, h), mask = _formulas(take(f4, 0), take(f8, 0), take(i8, 0), take(u8, 0))
    put(floats[0], 0, a), put(floats[1], 0, b), put(floats[2], 0, c), put(floats[3], 0, d)
    put(integers[0], 0, e), put(integers[1], 0, f), put(integers[2], 0, g), put(integers[3], 0, h)
    put(truths, 0, mask)


@given(seeds)
def test_operators_round_and_widen_as_numpy_does(seed):
    rng = np.random.default_rng(seed)
    inputs = (
        rng.normal(size=8).astype("f4"),
        rng.normal(size=8),
        rng.integers(-(2**40), 2**40, 8),
        rng.integers(2**64, size=8, dtype="u8"),
    )
    found = np.empty((4, 8)), np.empty((4, 8), "i8"), np.empty(8, bool)
    _evaluate(*inputs, *found)
    for ours, expected in zip(found, _formulas(*inputs), strict=True):
        assert ours.tolist() == [row.tolist() for row in expected]


@kernel
def _move(numbers, pairs, mask, moved, swapped, padding):
    for at in range(0, len(numbers), 8):
        put(moved, at, take(numbers, at))
        left, right = take_pairs(pairs, at)
        put_pairs(swapped, at, right, left, mask_of(mask))
        put(padding, 0, take(numbers, at))


@given(st.integers(1, 25), masks)
def test_nothing_past_the_end_is_read_or_written(count, mask):
    numbers, pairs = np.arange(1, 41), np.arange(1, 81, dtype="f4").reshape(40, 2)
    moved, swapped, last = np.zeros_like(numbers), np.zeros_like(pairs), np.zeros(8, int)
    _move(numbers[:count], pairs[:count], mask, moved[:count], swapped[:count], last)
    exists = np.arange(40) < count
    assert np.array_equal(moved, numbers * exists)
    assert np.array_equal(swapped, pairs[:, ::-1] * (exists & np.tile(as_bools(mask), 5))[:, None])
    assert np.array_equal(last, moved[(count - 1) // 8 * 8 :][:8])


@kernel
def _rearrange(table, indices, mask, found, target):
    chosen = take(indices, 0)
    put(found[0], 0, gather(table, chosen))
    put(found[1], 0, permute(take(table[0], 0), chosen))
    put(found[2], 0, smallest_of_rows(table, 2))
    scatter(target, chosen, gather(table, chosen), mask_of(mask))


@given(seeds, masks)
def test_values_go_where_their_indices_say(seed, mask):
    rng = np.random.default_rng(seed)
    table, indices = rng.normal(size=(10, 8)).astype("f4"), rng.permutation(80)[:8]
    found, target = np.empty((3, 8), "f4"), np.zeros_like(table)
    _rearrange(table, indices, mask, found, target)
    assert np.array_equal(found, [table.flat[indices], table[0, indices % 8], table[2:].min(1)])
    assert np.array_equal(
        target.ravel(), table.ravel() * np.isin(range(80), indices[as_bools(mask)])
    )


@kernel
def _list_bits(word, found):
    for position, bit in enumerate(set_bits(word)):
        found[position] = bit


@pytest.mark.parametrize("word", [0, 1, 0b101100, -1, -(2**63)])
def test_set_bits(word):
    found = np.full(64, -1)
    _list_bits(word, found)
    assert found[found >= 0].tolist() == [bit for bit in range(64) if word >> bit & 1]


@kernel
def _mark(squads, marks, first, last, found):
    for i in range(len(marks)):
        record = member_at(squads, i)
        record.other, record.marked, record.small = True, marks[i], i
    for at in range(0, len(marks), 8):
        squad = squad_at(squads, at)
        squad.large, squad.other = 2 * squad.small + squad.marked, squad.other & ~squad.marked
    for position, i in enumerate(among(squads, first, last).marked):
        found[position] = i
    copy_member(member_at(squads, 3), member_at(squads, len(marks) - 1))


@given(seeds, st.sampled_from([0, 0.01, 0.5, 1]), st.integers(0, 40), st.integers(0, 40))
def test_squads_and_their_members_see_the_same_fields(seed, density, first, last):
    marks = np.random.default_rng(seed).random(320) < density
    squads, found, first, last = new_squads(FIELDS, 320), np.full(320, -1), 8 * first, 8 * last
    _mark(squads, marks, first, last, found)
    assert found[found >= 0].tolist() == [i for i in range(first, last) if marks[i]]
    numbers = np.array([*range(319), 3])
    expected = {"small": numbers, "marked": marks[numbers], "other": ~marks[numbers]}
    for name, values in (expected | {"large": 2 * numbers + marks[numbers]}).items():
        assert column(squads, name, 317).tolist() == values[:317].tolist()
        assert [Member(squads, i)[name] for i in (0, 13, 319)] == values[[0, 13, 319]].tolist()
