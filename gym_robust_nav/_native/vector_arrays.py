"""Moves vectors out of arrays and into them. All the arrays are in C order."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from gym_robust_nav._native.instructions import INDEX, Call, instruction, types
from gym_robust_nav._native.vectors import WIDTH, Vector, lesser, shuffle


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
    """`array[first : first + 8]`, of a flat array."""
    return call.builder.load(_span(call, array, first), align=1)


@instruction(lambda array, first, values: types.none(array, types.intp, Vector(array.dtype)))
def put(call: Call, array: Any, first: Any, values: Any) -> None:
    """`array[first : first + 8] = values`, likewise."""
    call.builder.store(values, _span(call, array, first), align=1)


@instruction(lambda values, indices: values)
def permute(call: Call, values: Any, indices: Any) -> Any:
    """`values[indices % 8]`."""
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
