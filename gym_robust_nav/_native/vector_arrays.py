"""Moves vectors out of arrays and into them. All the arrays are in C order."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from gym_robust_nav._native.instructions import INDEX, Call, instruction, types
from gym_robust_nav._native.vectors import WIDTH, Vector, lesser, shuffle

_IS_CLEAR = ~np.arange(1 << WIDTH)[:, None] >> np.arange(WIDTH) & 1  # [bits of a mask, slot]
_ORDERS = np.argsort(_IS_CLEAR, kind="stable").astype(np.uint8)  # The chosen slots come first.
_ORDERS_TYPE = types.Array(types.uint8, 2, "C")


@instruction(lambda array, *index: Vector(array.dtype))
def load(call: Call, array: Any, *index: Any) -> Any:
    """`array[*index]`, of an array whose rows hold eight numbers. A lone index counts all rows."""
    return call.builder.load(_row(call, call.kinds, array, index), align=1)


@instruction(types.none)
def store(call: Call, values: Any, array: Any, *index: Any) -> None:
    """`array[*index] = values`, likewise."""
    assert call.kinds[0].element == call.kinds[1].dtype
    call.builder.store(values, _row(call, call.kinds[1:], array, index), align=1)


@instruction(types.none)
def lower_to(call: Call, values: Any, array: Any, *index: Any) -> None:
    """`array[*index] = minimum(array[*index], values)`, for floats that are not NaN.

    LLVM would make that a masked store, which the next load from the same place must wait for.
    """
    row = _row(call, call.kinds[1:], array, index)
    least = call.llvm("minnum", values.type, call.builder.load(row, align=1), values)
    least.fastmath.add("nnan")
    call.builder.store(least, row, align=1)


@instruction(lambda array, first: Vector(array.dtype)(array, types.intp))
def take(call: Call, array: Any, first: Any) -> Any:
    """`array[first : first + 8]`, of a flat array."""
    return call.builder.load(_span(call, array, first), align=1)


@instruction(lambda array, first, values: types.none(array, types.intp, Vector(array.dtype)))
def put(call: Call, array: Any, first: Any, values: Any) -> None:
    """`array[first : first + 8] = values`, likewise."""
    call.builder.store(values, _span(call, array, first), align=1)


@instruction(
    lambda table, count, chosen, fields: types.int64(table, types.int64, types.int64, fields)
)
def append(call: Call, table: Any, count: Any, chosen: Any, fields: Any) -> Any:
    """Add the slots whose bits are set in `chosen` to a table [field, entry] that has `count`.

    Returns the new count. It writes over eight entries, however few are chosen.
    """
    builder, view = call.builder, _view(call, call.kinds[0], table)
    orders = call.context.make_constant_array(builder, _ORDERS_TYPE, _ORDERS)
    order = builder.load(_row(call, [_ORDERS_TYPE, types.int64], orders, [chosen]), align=1)
    order = builder.and_(
        builder.zext(order, ir.VectorType(INDEX, WIDTH)),
        ir.VectorType(INDEX, WIDTH)([WIDTH - 1] * WIDTH),
    )
    columns = builder.extract_value(view.shape, 1)
    _check(call, builder.add(count, count.type(WIDTH - 1)), columns)
    for field, values in enumerate(cgutils.unpack_tuple(builder, fields)):
        moved = values
        for slot in map(INDEX, range(WIDTH)):
            value = builder.extract_element(values, builder.extract_element(order, slot))
            moved = builder.insert_element(moved, value, slot)
        place = builder.gep(
            view.data, [builder.add(builder.mul(columns, count.type(field)), count)]
        )
        builder.store(moved, builder.bitcast(place, values.type.as_pointer()), align=1)
    return builder.add(count, builder.ctpop(chosen))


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


def _span(call: Call, array: Any, first: Any) -> Any:
    builder, view = call.builder, _view(call, call.kinds[0], array)
    _check(call, builder.add(first, first.type(WIDTH - 1)), view.nitems)
    vector = call.context.get_value_type(Vector(call.kinds[0].dtype))
    return builder.bitcast(builder.gep(view.data, [first]), vector.as_pointer())
