"""Vectors, loops over flags, and batches of records, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gym_robust_nav._native import inline, kernel
from gym_robust_nav._native.loops import set_bits, true_indices
from gym_robust_nav._native.records import (
    BATCH,
    RecordView,
    clear_record,
    column,
    copy_record,
    new_batches,
    record_at,
)
from gym_robust_nav._native.vector_arrays import load, put, smallest_of_rows, store, take
from gym_robust_nav._native.vectors import where

seeds = st.integers(0, 2**32)
FIELDS = {"small": "f4", "marked": "?", "large": "i8", "other": "?"}


@inline
def _formulas(f4, f8, i8, u8):
    """Python runs this on arrays, and a kernel on vectors."""
    floats = (f4 * 0.1 + 3) / f4, f4 * f8 - i8, i8 * 0.5, f8 + (f4 > 0)
    integers = i8 * 3 - 7, i8 & 1023, (i8 | 5) * i8, i8 + (f4 <= f8)
    return floats, integers, (u8 > u8 + u8) & ~(i8 >= 0) | (f4 < -1)


@kernel
def _evaluate(f4, f8, i8, u8, floats, integers, truths):
    (a, b, c, d), (e, f, g, h), mask = _formulas(take(f4, 0), take(f8, 0), take(i8, 0), take(u8, 0))
    put(floats[0], 0, a), put(floats[1], 0, b), put(floats[2], 0, c), put(floats[3], 0, d)
    put(integers[0], 0, e), put(integers[1], 0, f), put(integers[2], 0, g), put(integers[3], 0, h)
    put(truths, 0, where(mask, 1, 0))


@given(seeds)
def test_operators_round_and_widen_as_numpy_does(seed):
    rng = np.random.default_rng(seed)
    inputs = (
        rng.normal(size=8).astype("f4"),
        rng.normal(size=8),
        rng.integers(-(2**40), 2**40, 8),
        rng.integers(2**64, size=8, dtype="u8"),
    )
    found = np.empty((4, 8)), np.empty((4, 8), "i8"), np.empty(8, "i8")
    _evaluate(*inputs, *found)
    for ours, expected in zip(found, _formulas(*inputs), strict=True):
        assert ours.tolist() == [row.tolist() for row in expected]


@kernel
def _rearrange(table, found):
    store(load(table, 4), found, 0)
    store(smallest_of_rows(table, 2), found, 1)


@given(seeds)
def test_values_go_where_their_indices_say(seed):
    rng, found = np.random.default_rng(seed), np.empty((2, 8), "f4")
    table = rng.normal(size=(10, 8)).astype("f4")
    _rearrange(table, found)
    assert np.array_equal(found, [table[4], table[2:].min(1)])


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
def _mark(batches, marks, found):
    count = 0
    for at in range(0, len(marks), BATCH):
        batch = batches[at // BATCH]
        for i in range(BATCH):
            record = record_at(batch, i)
            record.marked, record.small = marks[at + i], at + i
            record.large, record.other = 2 * record.small + record.marked, not record.marked
        for i in true_indices(batch.marked):
            found[count], count = at + i, count + 1
    copy_record(record_at(batches[0], 3), record_at(batches[2], BATCH - 1))
    clear_record(record_at(batches[0], 5))


@given(seeds, st.sampled_from([0, 0.01, 0.5, 1]))
def test_batches_and_their_records_see_the_same_fields(seed, density):
    size = 3 * BATCH
    marks = np.random.default_rng(seed).random(size) < density
    batches, found = new_batches(FIELDS, size), np.full(size, -1)
    _mark(batches, marks, found)
    assert found[found >= 0].tolist() == np.flatnonzero(marks).tolist()
    numbers, some = np.array([*range(size - 1), 3]), [0, 13, BATCH, size - 1]
    expected = {"small": numbers, "marked": marks[numbers], "other": ~marks[numbers]}
    for name, values in (expected | {"large": 2 * numbers + marks[numbers]}).items():
        values = values * (np.arange(size) != 5)
        assert column(batches, name, size - 3).tolist() == values[:-3].tolist()
        assert [getattr(RecordView(batches, i), name) for i in some] == values[some].tolist()
