"""A vector is eight numbers of one type. A *mask* is eight truth values.

Python's operators work on vectors, and spread a plain number across them. Types combine as in
NumPy: a plain number never widens a vector. Most functions here take plain numbers too. Only
`geometry` may use vectors: it tests a point against eight shapes, or casts eight rays, at once.
"""

import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import types as numba_types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model
from numba.np.numpy_support import as_dtype, from_dtype

from gym_robust_nav._native.instructions import INDEX, Call, instruction, types

WIDTH = 8
Float8: TypeAlias = Any  # float32, unless stated


class Vector(numba_types.Type):
    def __init__(self, element: Any) -> None:
        super().__init__(f"{element}x{WIDTH}")
        self.element = element


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, WIDTH))


FLOAT8, MASK = Vector(types.float32), Vector(types.boolean)


def shuffle(builder: Any, a: Any, b: Any, slots: Any) -> Any:
    """The given slots of `a` followed by `b`."""
    return builder.shuffle_vector(a, b, ir.VectorType(INDEX, len(slots))(list(slots)))


def _element(kind: Any) -> Any:
    return kind.element if isinstance(kind, Vector) else kind


def _family(kind: Any) -> str:
    """NumPy's letter: bool, integer, unsigned or float."""
    return str(as_dtype(_element(kind)).kind)


def _shaped_like(kinds: Any, element: Any) -> Any:
    return Vector(element) if any(isinstance(kind, Vector) for kind in kinds) else element


def _common(*kinds: Any) -> Any:
    has_vector = any(isinstance(kind, Vector) for kind in kinds)
    samples = [
        np.zeros((), as_dtype(_element(kind)))
        if isinstance(kind, Vector) or not has_vector
        else np.zeros((), as_dtype(kind)).item()
        for kind in kinds
    ]
    return _shaped_like(kinds, from_dtype(np.result_type(*samples)))


def _alike(*kinds: Any) -> Any:
    """The signature of a function whose arguments and result all have one type."""
    common = _common(*kinds)
    return common(*[common] * len(kinds))


def _spread(context: Any, builder: Any, kind: Any, vector: Vector, value: Any) -> Any:
    number = context.cast(builder, value, kind, vector.element)
    first = builder.insert_element(context.get_value_type(vector)(None), number, INDEX(0))
    return shuffle(builder, first, first, [0] * WIDTH)


def _convert(context: Any, builder: Any, old: Vector, new: Vector, values: Any) -> Any:
    was, becomes, wanted = _family(old), _family(new), context.get_value_type(new)
    if was == "b":
        return builder.select(values, wanted([1] * WIDTH), wanted(None))
    grows = new.element.bitwidth > old.element.bitwidth
    if was == "f":
        name = {"f": "fpext" if grows else "fptrunc", "i": "fptosi"}[becomes]
    elif becomes == "f":
        name = "sitofp" if was == "i" else "uitofp"
    else:
        name = "trunc" if not grows else "sext" if was == "i" else "zext"
    return getattr(builder, name)(values, wanted)


lower_cast(types.Number, Vector)(_spread)
lower_cast(types.Boolean, Vector)(_spread)
lower_cast(Vector, Vector)(_convert)


def _compare(builder: Any, kind: Any, sign: str, a: Any, b: Any) -> Any:
    name = {"f": "fcmp_ordered", "i": "icmp_signed"}.get(_family(kind), "icmp_unsigned")
    return getattr(builder, name)(sign, a, b)


def lesser(call: Call, a: Any, b: Any) -> Any:
    return call.builder.select(_compare(call.builder, call.result, "<", a, b), a, b)


def _define_operator(symbol: Any, emit: Any, result: Vector | None = None) -> None:
    @infer_global(symbol)
    class Typing(AbstractTemplate):
        def generic(self, arguments: Any, _: Any) -> Any:
            if not any(isinstance(argument, Vector) for argument in arguments):
                return None
            common = _common(*map(types.unliteral, arguments))
            return (result or common)(*[common] * len(arguments))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, signature.args[0], *values)

    lower_builtin(symbol, Vector, types.VarArg(Vector))(lower)


def _arithmetic(name: str, **by_family: str) -> None:
    def emit(builder: Any, kind: Vector, *values: Any) -> Any:
        return getattr(builder, by_family.get(_family(kind), by_family["other"]))(*values)

    for symbol in f"__{name}__", f"__i{name}__":
        _define_operator(getattr(operator, symbol), emit)


def _comparison(symbol: Any, sign: str) -> None:
    _define_operator(symbol, lambda builder, kind, a, b: _compare(builder, kind, sign, a, b), MASK)


_arithmetic("add", f="fadd", other="add")
_arithmetic("sub", f="fsub", other="sub")
_arithmetic("mul", f="fmul", other="mul")
_arithmetic("truediv", other="fdiv")  # of floats
_arithmetic("rshift", other="ashr")  # of signed integers
_arithmetic("and", other="and_")
_arithmetic("or", other="or_")
_define_operator(operator.invert, lambda builder, kind, mask: builder.not_(mask))
_comparison(operator.eq, "==")
_comparison(operator.lt, "<")
_comparison(operator.le, "<=")
_comparison(operator.gt, ">")
_comparison(operator.ge, ">=")


@instruction(lambda values, dtype: _shaped_like([values], dtype.instance_type))
def convert(call: Call, values: Any, dtype: Any) -> Any:
    """To a NumPy type. Floats become integers by dropping their fractions."""
    return call.context.cast(call.builder, values, call.kinds[0], call.result)


@instruction(lambda number: FLOAT8(FLOAT8))
def full(call: Call, values: Any) -> Any:
    """Eight copies of a number."""
    return values


@instruction(Vector(types.int64))
def slots(call: Call) -> Any:
    """0 to 7."""
    return call.context.get_value_type(call.result)(list(range(WIDTH)))


def _choice(mask: Any, a: Any, b: Any) -> Any:
    common = _shaped_like([mask, a, b], _element(_common(a, b)))
    return common(mask, common, common)


@instruction(_choice)
def where(call: Call, mask: Any, a: Any, b: Any) -> Any:
    return call.builder.select(mask, a, b)


@instruction(_alike)
def minimum(call: Call, a: Any, b: Any) -> Any:
    return lesser(call, a, b)


@instruction(_alike)
def maximum(call: Call, a: Any, b: Any) -> Any:
    return call.builder.select(_compare(call.builder, call.result, ">", a, b), a, b)


@instruction(_alike)
def sqrt(call: Call, values: Any) -> Any:
    return call.llvm("sqrt", values.type, values)


@instruction(_alike)
def absolute(call: Call, values: Any) -> Any:
    return call.llvm("fabs", values.type, values)


@instruction(_element)
def smallest(call: Call, values: Any) -> Any:
    builder = call.builder
    for stride in 4, 2, 1:
        others = shuffle(builder, values, values, [slot ^ stride for slot in range(WIDTH)])
        values = lesser(call, values, others)
    return builder.extract_element(values, INDEX(0))


@instruction(lambda values, slot: values.element)
def pick(call: Call, values: Any, slot: Any) -> Any:
    return call.builder.extract_element(values, slot)


@instruction(types.int64)
def bits(call: Call, mask: Any) -> Any:
    """An integer whose bit i is set where slot i is true."""
    return call.builder.zext(call.builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))
