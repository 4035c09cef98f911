"""Loops over what some flags pick out, with one branch to guess in place of one for each flag."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, imputils
from numba.core.types.common import SimpleIteratorType
from numba.extending import lower_builtin, models, register_model

from gym_robust_nav._native.instructions import Call, instruction, types
from gym_robust_nav._native.records import BATCH

_WORD = ir.IntType(64)


class _SetBits(SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("set_bits", types.int64)


@register_model(_SetBits)
class _SetBitsModel(models.StructModel):
    def __init__(self, manager: Any, kind: _SetBits) -> None:
        variables = [(name, types.CPointer(types.int64)) for name in ("word", "next", "offset")]
        super().__init__(manager, kind, variables)


@instruction(_SetBits())
def set_bits(call: Call, word: Any) -> Any:
    """The positions of an int64's set bits, lowest first."""
    return _iterator(call.builder, word, _WORD(0))


@instruction(_SetBits())
def true_indices(call: Call, flags: Any) -> Any:
    """The indices at which a batch's column of bools is true when the loop begins."""
    builder, flag = call.builder, call.context.get_data_type(call.kinds[0].dtype)
    half = ir.VectorType(flag, BATCH // 2)
    data = call.context.make_array(call.kinds[0])(call.context, builder, flags).data
    halves = builder.bitcast(data, half.as_pointer())
    loaded = (builder.load(builder.gep(halves, [_WORD(i)]), align=1) for i in range(2))
    words = (
        builder.bitcast(builder.icmp_unsigned("!=", each, half(None)), _WORD) for each in loaded
    )
    return _iterator(builder, *words)


def _iterator(builder: Any, word: Any, following: Any) -> Any:
    variables = [cgutils.alloca_once_value(builder, each) for each in (word, following, _WORD(0))]
    return cgutils.make_anonymous_struct(builder, variables)


@lower_builtin("iternext", _SetBits)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _next_bit(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    word, following, offset = cgutils.unpack_tuple(builder, values[0])
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(word))):
        builder.store(builder.load(following), word)
        builder.store(_WORD(0), following)
        builder.store(_WORD(64), offset)
    bits = builder.load(word)
    result.set_valid(cgutils.is_true(builder, bits))
    builder.store(builder.and_(bits, builder.sub(bits, _WORD(1))), word)
    result.yield_(builder.or_(builder.load(offset), builder.cttz(bits, cgutils.true_bit)))
