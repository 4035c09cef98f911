"""Loops over what a mask picks out, with one branch to guess in place of one for each slot."""

from typing import Any

from numba.core import cgutils, imputils
from numba.core import types as numba_types
from numba.core.types.common import SimpleIteratorType
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, models, register_model

from gym_robust_nav.sim.simd.instructions import Call, instruction, types
from gym_robust_nav.sim.simd.vectors import WIDTH

_NUMBER = cgutils.intp_t
_WORD = 64


class _SetBits(SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("set_bits", types.int64)


class _Range(numba_types.Type):
    def __init__(self, record: Any) -> None:
        super().__init__(f"among({record})")
        self.record = record


class _Flagged(SimpleIteratorType):
    def __init__(self, squad_size: int) -> None:
        super().__init__(f"flagged({squad_size})", types.int64)
        self.squad_size = squad_size


def _define_model(kind: type, **fields: Any) -> None:
    @register_model(kind)
    class Model(models.StructModel):
        def __init__(self, manager: Any, instance: Any) -> None:
            super().__init__(manager, instance, list(fields.items()))


_VARIABLE = types.CPointer(types.int64)
_define_model(_SetBits, word=_VARIABLE)
_define_model(_Range, squads=types.voidptr, first=types.int64, last=types.int64)
# `word` holds the flags, not yet visited, of the 64 members before `next`.
_define_model(_Flagged, flags=types.voidptr, word=_VARIABLE, next=_VARIABLE, last=types.int64)


@instruction(_SetBits())
def set_bits(call: Call, word: Any) -> Any:
    """The positions of an int64's set bits, lowest first."""
    return cgutils.make_anonymous_struct(call.builder, [_variable(call.builder, word)])


@instruction(lambda squads, *_: _Range(squads.dtype)(squads, types.int64, types.int64))
def among(call: Call, squads: Any, first: Any, last: Any) -> Any:
    """`among(robots, first, last).resting` are the indices of those that rest, in whole squads.

    Flags are read 64 at a time, so the loop may miss a change that its body makes to a later one.
    """
    array = call.context.make_array(call.kinds[0])(call.context, call.builder, squads)
    start = call.builder.bitcast(array.data, cgutils.voidptr_t)
    return cgutils.make_anonymous_struct(call.builder, [start, first, last])


@infer_getattr
class _Flags(AttributeTemplate):
    key = _Range

    def generic_resolve(self, kind: _Range, name: str) -> Any:
        return _Flagged(kind.record.size) if kind.record.typeof(name) == types.uint8 else None


def _begin_flagged(context: Any, builder: Any, kind: _Range, value: Any, name: str) -> Any:
    squads, first, last = cgutils.unpack_tuple(builder, value)
    flags = builder.gep(squads, [_NUMBER(kind.record.offset(name))])
    parts = [flags, _variable(builder, _NUMBER(0)), _variable(builder, first), last]
    return cgutils.make_anonymous_struct(builder, parts)


def _next_bit(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    result.yield_(_take_lowest(builder, builder.extract_value(values[0], 0), result))


def _next_flagged(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    flags, word, following, last = cgutils.unpack_tuple(builder, values[0])
    check, exhausted, refill, ready = (builder.append_basic_block() for _ in range(4))
    builder.branch(check)
    builder.position_at_end(check)
    first, is_empty = builder.load(following), cgutils.is_null(builder, builder.load(word))
    builder.cbranch(is_empty, exhausted, ready).set_weights([1, 99])
    builder.position_at_end(exhausted)
    builder.cbranch(builder.icmp_signed("<", first, last), refill, ready)
    builder.position_at_end(refill)
    builder.store(_collect(builder, flags, signature.args[0].squad_size, first, last), word)
    builder.store(builder.add(first, _NUMBER(_WORD)), following)
    builder.branch(check)
    builder.position_at_end(ready)
    bit = _take_lowest(builder, word, result)
    result.yield_(builder.add(builder.sub(first, _NUMBER(_WORD)), bit))


def _collect(builder: Any, flags: Any, squad_size: int, first: Any, last: Any) -> Any:
    word, count = _variable(builder, _NUMBER(0)), builder.sub(last, first)
    count = builder.select(builder.icmp_signed("<", count, _NUMBER(_WORD)), count, _NUMBER(_WORD))
    with cgutils.for_range_slice(builder, _NUMBER(0), count, _NUMBER(WIDTH)) as (offset, _):
        place = builder.mul(builder.add(first, offset), _NUMBER(squad_size // WIDTH))
        byte = builder.zext(builder.load(builder.gep(flags, [place])), _NUMBER)
        builder.store(builder.or_(builder.load(word), builder.shl(byte, offset)), word)
    return builder.load(word)


def _take_lowest(builder: Any, variable: Any, result: Any) -> Any:
    word = builder.load(variable)
    result.set_valid(cgutils.is_true(builder, word))
    builder.store(builder.and_(word, builder.sub(word, _NUMBER(1))), variable)
    return builder.cttz(word, cgutils.false_bit)


def _variable(builder: Any, value: Any) -> Any:
    return cgutils.alloca_once_value(builder, value)


imputils.lower_getattr_generic(_Range)(_begin_flagged)
for _kind, _next in (_SetBits, _next_bit), (_Flagged, _next_flagged):
    lower_builtin("iternext", _kind)(imputils.iternext_impl(imputils.RefType.UNTRACKED)(_next))
