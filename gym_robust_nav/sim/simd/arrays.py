"""Moves vectors out of arrays and into them. All the arrays are in C order."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import numpy.typing as npt
from llvmlite import ir
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from gym_robust_nav.jit import Array
from gym_robust_nav.sim.simd.instructions import INDEX, Call, instruction, types
from gym_robust_nav.sim.simd.vectors import MASK, WIDTH, Vector, lesser, shuffle

CACHE_LINE = 64
_PAIRS, _WORDS = ir.VectorType(ir.FloatType(), 2 * WIDTH), ir.VectorType(ir.IntType(64), WIDTH)


def aligned_zeros(shape: tuple[int, ...], dtype: npt.DTypeLike) -> Array:
    """It starts on a cache line, so that no load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)


def on_stack(shape: tuple[int, ...], dtype: npt.DTypeLike) -> Callable[[], Array]:
    """A kernel function that gives an unfilled array, which lasts until its caller returns."""
    like = np.empty(shape, dtype)
    kind = numba.typeof(like)

    @instruction(kind)
    def new_array(call: Call) -> Any:
        context, builder = call.context, call.builder
        room = cgutils.alloca_once(builder, cgutils.int8_t, like.nbytes)
        room.align = CACHE_LINE
        array = context.make_array(kind)(context, builder)
        data = builder.bitcast(room, array.data.type)
        sizes, strides = ([*map(cgutils.intp_t, each)] for each in (like.shape, like.strides))
        populate_array(array, data, sizes, strides, like.itemsize, None)
        return array._getvalue()

    return new_array


@instruction(lambda array, *index: Vector(array.dtype))
def load(call: Call, array: Any, *index: Any) -> Any:
    """`array[*index]`, of an array whose rows hold eight numbers. A lone index counts all rows."""
    return call.builder.load(_row(call, call.kinds, array, index), align=1)


@instruction(types.none)
def store(call: Call, values: Any, array: Any, *index: Any) -> None:
    """`array[*index] = values`, likewise."""
    assert call.kinds[0].element == call.kinds[1].dtype
    call.builder.store(values, _row(call, call.kinds[1:], array, index), align=1)


@instruction(lambda array, first: Vector(array.dtype)(array, types.intp))
def take(call: Call, array: Any, first: Any) -> Any:
    """`array[first : first + 8]`, with zeros past its end."""
    return _load_rows(call, array, first, call.context.get_value_type(call.result))


@instruction(lambda array, first: types.UniTuple(Vector(array.dtype), 2)(array, types.intp))
def take_pairs(call: Call, array: Any, first: Any) -> Any:
    """The same for each column of an array that has two of float32."""
    both = call.builder.bitcast(_load_rows(call, array, first, _WORDS), _PAIRS)
    columns = [shuffle(call.builder, both, both, range(i, 2 * WIDTH, 2)) for i in range(2)]
    return call.context.make_tuple(call.builder, call.result, columns)


@instruction(lambda array, first, values: types.none(array, types.intp, Vector(array.dtype)))
def put(call: Call, array: Any, first: Any, values: Any) -> None:
    """`array[first : first + 8] = values`, as far as the array goes."""
    stored = ir.VectorType(call.context.get_data_type(call.kinds[0].dtype), WIDTH)
    _store_rows(call, array, first, call.builder.zext(values, stored), None)  # a bool is a byte


@instruction(lambda array, *_: types.none(array, types.intp, *[Vector(array.dtype)] * 2, MASK))
def put_pairs(call: Call, array: Any, first: Any, left: Any, right: Any, mask: Any) -> None:
    """The same for an array with two columns, in the rows of a mask."""
    in_turns = [slot // 2 + WIDTH * (slot % 2) for slot in range(2 * WIDTH)]
    both = shuffle(call.builder, left, right, in_turns)
    _store_rows(call, array, first, call.builder.bitcast(both, _WORDS), mask)


@instruction(lambda array, indices: Vector(array.dtype))
def gather(call: Call, array: Any, indices: Any) -> Any:
    """`array.flat[indices]`."""
    builder, view = call.builder, _view(call, call.kinds[0], array)
    values = call.context.get_value_type(call.result)(None)
    for slot in map(INDEX, range(WIDTH)):
        index = builder.extract_element(indices, slot)
        _check(call, index, view.nitems)
        values = builder.insert_element(values, builder.load(builder.gep(view.data, [index])), slot)
    return values


@instruction(lambda array, indices, *_: types.none(array, indices, Vector(array.dtype), MASK))
def scatter(call: Call, array: Any, indices: Any, values: Any, mask: Any) -> None:
    """`array.flat[indices[mask]] = values[mask]`. Every index must be in range."""
    builder, view = call.builder, _view(call, call.kinds[0], array)
    unwanted = cgutils.alloca_once(builder, values.type.element)
    for slot in map(INDEX, range(WIDTH)):
        index, value, wanted = (builder.extract_element(v, slot) for v in (indices, values, mask))
        _check(call, index, view.nitems)
        builder.store(value, builder.select(wanted, builder.gep(view.data, [index]), unwanted))


@instruction(lambda values, indices: values)
def permute(call: Call, values: Any, indices: Any) -> Any:
    """`values[indices % 8]`. It is much quicker than a `gather`."""
    builder, chosen = call.builder, values
    indices = builder.and_(indices, indices.type([WIDTH - 1] * WIDTH))
    for slot in map(INDEX, range(WIDTH)):
        value = builder.extract_element(values, builder.extract_element(indices, slot))
        chosen = builder.insert_element(chosen, value, slot)
    return chosen


@instruction(lambda array, first: Vector(array.dtype)(array, types.intp))
def smallest_of_rows(call: Call, array: Any, first: Any) -> Any:
    """`array[first : first + 8].min(axis=1)`, of float32."""
    builder, whole = call.builder, ir.VectorType(ir.FloatType(), WIDTH * WIDTH)
    start = _row(call, call.kinds, array, [first])
    values = builder.load(builder.bitcast(start, whole.as_pointer()), align=1)
    while values.type.count > WIDTH:
        count = values.type.count
        even, odd = (shuffle(builder, values, values, range(i, count, 2)) for i in range(2))
        values = lesser(call, even, odd)
    return values


@instruction(lambda source, target, *_: types.none(source, source, types.intp, types.intp))
def copy_rows(call: Call, source: Any, target: Any, first: Any, last: Any) -> None:
    """`target[first:last] = source[first:last]`, of one or more rows that are alike."""
    builder = call.builder
    views = [_view(call, call.kinds[0], array) for array in (target, source)]
    row = builder.extract_value(views[1].strides, 0)
    for view in views:
        _check(call, builder.sub(last, last.type(1)), builder.extract_value(view.shape, 0))
    starts = [cgutils.pointer_add(builder, view.data, builder.mul(first, row)) for view in views]
    cgutils.raw_memcpy(builder, *starts, builder.sub(last, first), row)


def _view(call: Call, kind: Any, array: Any) -> Any:
    assert kind.layout == "C"
    return call.context.make_array(kind)(call.context, call.builder, array)


def _check(call: Call, index: Any, length: Any) -> None:
    if call.context.enable_boundscheck:
        cgutils.do_boundscheck(call.context, call.builder, index, length)


def _row(call: Call, kinds: Any, array: Any, index: Any) -> Any:
    """Taking the row's length as known makes its address a constant offset."""
    builder, (kind, *index_kinds) = call.builder, kinds
    view = _view(call, kind, array)
    *shape, width = cgutils.unpack_tuple(builder, view.shape)
    if len(index) == 1:
        shape = [builder.udiv(view.nitems, width.type(WIDTH))]
    _check(call, cgutils.intp_t(WIDTH - 1), width)
    offset = cgutils.intp_t(0)
    for value, index_kind, length in zip(index, index_kinds, shape, strict=True):
        position = call.context.cast(builder, value, index_kind, types.intp)
        _check(call, position, length)
        offset = builder.add(builder.mul(offset, length), position)
    rows = call.context.get_value_type(Vector(kind.dtype)).as_pointer()
    return builder.gep(builder.bitcast(view.data, rows), [offset])


def _span(call: Call, array: Any, first: Any, kind: Any) -> tuple[Any, Any]:
    """The address of eight rows that are each an element of a `kind`, and which of them exist."""
    builder, view = call.builder, _view(call, call.kinds[0], array)
    rows = builder.extract_value(view.shape, 0)
    _check(call, first, rows)
    left = call.context.cast(builder, builder.sub(rows, first), types.intp, Vector(types.int32))
    exist = builder.icmp_signed("<", left.type(list(range(WIDTH))), left)
    return builder.gep(builder.bitcast(view.data, kind.element.as_pointer()), [first]), exist


def _load_rows(call: Call, array: Any, first: Any, kind: Any) -> Any:
    address, exist = _span(call, array, first, kind)
    return call.llvm("masked.load", kind, address, INDEX(1), exist, kind(None))


def _store_rows(call: Call, array: Any, first: Any, values: Any, mask: Any) -> None:
    address, exist = _span(call, array, first, values.type)
    mask = exist if mask is None else call.builder.and_(exist, mask)
    call.llvm("masked.store", ir.VoidType(), values, address, INDEX(1), mask)
