"""Eight float32 values that kernels treat as one number, so that they share an instruction.

The arithmetic and comparison operators work on a `Float8`, and spread a plain number across it.
A comparison gives a mask of eight truth values, and `&` and `|` combine masks.
LLVM maps the type to whatever vector registers the processor has, with the same results on all.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from llvmlite.binding import initialize_native_asmparser
from numba.core import cgutils
from numba.core import types as numba_types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

types: Any = numba_types

WIDTH = 8
Float8: TypeAlias = Any

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)


class _Vector(numba_types.Type):
    def __init__(self, name: str, element: ir.Type) -> None:
        super().__init__(name)
        self.llvm_type = ir.VectorType(element, WIDTH)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm_type)


_float8 = _Vector("float8", ir.FloatType())
_mask8 = _Vector("mask8", ir.IntType(1))


def _spread(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments, with each plain number made a vector."""

    def spread(value: Any, kind: Any) -> Any:
        if isinstance(kind, _Vector):
            return value
        number = context.cast(builder, value, kind, types.float32)
        first = builder.insert_element(_FLOATS(None), number, _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))

    return list(map(spread, values, signature.args))


def _define_operator(symbol: Any, operand: _Vector, result: _Vector, emit: Any) -> None:
    @infer_global(symbol)
    class Typing(AbstractTemplate):
        def generic(self, arguments: Any, _: Any) -> Any:
            return result(*arguments) if operand in arguments else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_spread(context, builder, signature, values))

    for kinds in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(symbol, *kinds)(lower)


def _comparison(sign: str) -> Any:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


_define_operator(operator.add, _float8, _float8, ir.IRBuilder.fadd)
_define_operator(operator.sub, _float8, _float8, ir.IRBuilder.fsub)
_define_operator(operator.mul, _float8, _float8, ir.IRBuilder.fmul)
_define_operator(operator.truediv, _float8, _float8, ir.IRBuilder.fdiv)
_define_operator(operator.lt, _float8, _mask8, _comparison("<"))
_define_operator(operator.le, _float8, _mask8, _comparison("<="))
_define_operator(operator.gt, _float8, _mask8, _comparison(">"))
_define_operator(operator.ge, _float8, _mask8, _comparison(">="))
_define_operator(operator.and_, _mask8, _mask8, ir.IRBuilder.and_)
_define_operator(operator.or_, _mask8, _mask8, ir.IRBuilder.or_)


def _instruction(result: Any, spread: bool = True) -> Callable[[Any], Callable[..., Any]]:
    """Make a kernel function from one that emits its instructions.

    It returns a `result` or, given None, the type of its second argument.
    """

    def define(emit: Any) -> Callable[..., Any]:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if spread:
                return emit(builder, *_spread(context, builder, signature, values))
            return emit(context, builder, signature.args, *values)

        def function(*_: Any) -> Any:
            raise TypeError(f"{emit.__name__} works only inside kernels")

        class Typing(AbstractTemplate):
            key = function

            def generic(self, arguments: Any, _: Any) -> Any:
                kinds = [types.unliteral(argument) for argument in arguments]
                return (result or kinds[1])(*kinds)

        infer_global(function, types.Function(Typing))
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return define


@_instruction(_float8)
def full(builder: Any, value: Any) -> Any:
    """Eight copies of a number."""
    return value


@_instruction(_float8)
def where(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    return builder.select(mask, a, b)


@_instruction(_float8)
def minimum(builder: Any, a: Any, b: Any) -> Any:
    return _lesser(builder, a, b)


@_instruction(_float8)
def maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_instruction(_float8)
def sqrt(builder: Any, values: Any) -> Any:
    root = ir.FunctionType(_FLOATS, [_FLOATS])
    function = cgutils.get_or_insert_function(builder.module, root, "llvm.sqrt.v8f32")
    return builder.call(function, [values])


@_instruction(types.float32)
def smallest(builder: Any, values: Any) -> Any:
    for stride in 4, 2, 1:
        partners = ir.VectorType(_INDEX, WIDTH)([slot ^ stride for slot in range(WIDTH)])
        values = _lesser(builder, values, builder.shuffle_vector(values, values, partners))
    return builder.extract_element(values, _INDEX(0))


@_instruction(types.int64)
def bits(builder: Any, mask: Any) -> Any:
    """An integer whose bit i is set where slot i is true."""
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


@_instruction(types.float32, spread=False)
def pick(context: Any, builder: Any, kinds: Any, values: Any, slot: Any) -> Any:
    return builder.extract_element(values, slot)


@_instruction(_float8, spread=False)
def from_bytes(context: Any, builder: Any, kinds: Any, word: Any) -> Any:
    """The eight bytes of a 64-bit integer, each as a number from 0 to 255."""
    return builder.uitofp(builder.bitcast(word, ir.VectorType(ir.IntType(8), WIDTH)), _FLOATS)


@_instruction(_float8, spread=False)
def load(context: Any, builder: Any, kinds: Any, array: Any, *index: Any) -> Any:
    """`array[*index]`, of a float32 array whose rows hold eight values."""
    return builder.load(_address(context, builder, kinds, array, index), align=4)


@_instruction(types.none, spread=False)
def store(context: Any, builder: Any, kinds: Any, values: Any, array: Any, *index: Any) -> Any:
    """`array[*index] = values`, likewise."""
    builder.store(values, _address(context, builder, kinds[1:], array, index), align=4)
    return context.get_dummy_value()


@_instruction(types.int64, spread=False)
def lowest_bit(context: Any, builder: Any, kinds: Any, word: Any) -> Any:
    """The position of the lowest set bit of an int64."""
    return builder.cttz(word, ir.IntType(1)(1))


@_instruction(types.int64, spread=False)
def count_bits(context: Any, builder: Any, kinds: Any, word: Any) -> Any:
    return builder.ctpop(word)


@_instruction(None, spread=False)
def either(context: Any, builder: Any, kinds: Any, condition: Any, a: Any, b: Any) -> Any:
    """`a if condition else b`, as the type of `a`, with no branch for the processor to guess."""
    chosen = builder.select(condition, a, context.cast(builder, b, kinds[2], kinds[1]))
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


@_instruction(types.uint64, spread=False)
def following(context: Any, builder: Any, kinds: Any, counter: Any) -> Any:
    """`counter + 1`, hidden from LLVM, which would unroll a loop that mostly runs once."""
    initialize_native_asmparser()
    successor = builder.add(counter, counter.type(1))
    return builder.asm(
        ir.FunctionType(counter.type, [counter.type]), "", "=r,0", [successor], False
    )


@_instruction(types.none, spread=False)
def prefetch(context: Any, builder: Any, kinds: Any, array: Any, lines: Any) -> Any:
    """Start to load cache lines from the start of an array. It cannot fail."""
    start = builder.bitcast(
        context.make_array(kinds[0])(context, builder, array).data, cgutils.voidptr_t
    )
    kind = ir.FunctionType(ir.VoidType(), [start.type, _INDEX, _INDEX, _INDEX])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    with cgutils.for_range(builder, lines) as loop:
        line = builder.gep(start, [builder.mul(loop.index, loop.index.type(64))])
        builder.call(function, [line, _INDEX(0), _INDEX(3), _INDEX(1)])  # to read, to keep, as data
    return context.get_dummy_value()


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _address(context: Any, builder: Any, kinds: Any, array: Any, index: Any) -> Any:
    """Taking the row's length as known makes its address a constant offset."""
    kind, *index_kinds = kinds
    assert kind.dtype == types.float32 and kind.layout == "C" and kind.ndim == len(index) + 1
    row = [
        context.cast(builder, *pair, types.intp) for pair in zip(index, index_kinds, strict=True)
    ]
    view = context.make_array(kind)(context, builder, array)
    shape = cgutils.unpack_tuple(builder, view.shape)
    if context.enable_boundscheck:
        for position, length in zip([*row, cgutils.intp_t(WIDTH - 1)], shape, strict=True):
            cgutils.do_boundscheck(context, builder, position, length)
    offset = row[0]
    for position, length in zip(row[1:], shape[1:], strict=False):
        offset = builder.add(builder.mul(offset, length), position)
    return builder.gep(builder.bitcast(view.data, _FLOATS.as_pointer()), [offset])
