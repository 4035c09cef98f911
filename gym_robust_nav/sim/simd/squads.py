"""Records that are stored eight to a *squad*, field by field.

In a kernel, `squad_at(robots, 16).x` is a vector of the x of robots 16 to 23, and
`member_at(robots, 19).x` is one number. Both can be assigned to. A truth value takes one bit.
"""

import functools
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core import types as numba_types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import models, register_model

from gym_robust_nav.jit import Array
from gym_robust_nav.sim.simd.arrays import CACHE_LINE, aligned_zeros
from gym_robust_nav.sim.simd.instructions import Call, instruction, types
from gym_robust_nav.sim.simd.vectors import WIDTH, Vector

Squad: TypeAlias = Any
EVERYONE = 0xFF  # as a truth value of a squad
_PADDING = "_"


def new_squads(fields: list[tuple[str, str]], *shape: int) -> Array:
    """Zeros for records of this shape, whose last axis is cut into squads and filled up."""
    return aligned_zeros((*shape[:-1], -(-shape[-1] // WIDTH)), _squad_dtype(*fields))


@functools.cache
def _squad_dtype(*fields: tuple[str, str]) -> np.dtype[Any]:
    stored: list[Any] = [
        (name, "u1") if kind == "?" else (name, kind, WIDTH) for name, kind in fields
    ]
    stored.sort(key=lambda field: -np.dtype([field]).itemsize)  # so that none straddles two lines
    stored.append((_PADDING, "u1", CACHE_LINE - np.dtype(stored).itemsize % CACHE_LINE))
    return np.dtype(stored, align=True)


def column(squads: Array, name: str, count: int) -> Array:
    """A copy of one field of the first records."""
    values = squads[name]
    if values.ndim == 1:
        return np.unpackbits(values, count=count, bitorder="little").view(bool)
    return np.asarray(values.flatten()[:count])


@dataclass(frozen=True)
class Member:
    """One record, for Python: `Member(robots, 19)["x"]`."""

    squads: Array
    number: int

    def __getitem__(self, name: str) -> Any:
        values, slot = self.squads[name][self.number // WIDTH], self.number % WIDTH
        return values[slot] if values.ndim else bool(values >> slot & 1)


class _View(numba_types.Type):
    """A whole squad, or one of its members."""

    def __init__(self, record: Any, whole: bool) -> None:
        super().__init__(f"{'squad' if whole else 'member'}({record})")
        self.record, self.whole = record, whole

    def element(self, name: str) -> Any:
        return getattr(self.record.typeof(name), "dtype", types.boolean)


@register_model(_View)
class _ViewModel(models.StructModel):
    def __init__(self, manager: Any, view: _View) -> None:
        super().__init__(manager, view, [("squad", types.voidptr), ("slot", types.intp)])


@infer_getattr
class _Fields(AttributeTemplate):
    key = _View

    def generic_resolve(self, view: _View, name: str) -> Any:
        if name not in view.record.fields:
            return None
        return Vector(view.element(name)) if view.whole else view.element(name)


@instruction(lambda squads, first: _View(squads.dtype, True)(squads, types.uintp))
def squad_at(call: Call, squads: Any, first: Any) -> Any:
    """The squad that begins with record number `first`, a multiple of eight."""
    return _locate(call, squads, first, first.type(0))


@instruction(lambda squads, index: _View(squads.dtype, False)(squads, types.uintp))
def member_at(call: Call, squads: Any, index: Any) -> Any:
    slot = call.builder.urem(index, index.type(WIDTH))
    return _locate(call, squads, call.builder.sub(index, slot), slot)


@instruction(types.none)
def copy_member(call: Call, source: Any, target: Any) -> None:
    context, builder, view = call.context, call.builder, call.kinds[0]
    for name in sorted(view.record.fields.keys() - {_PADDING}):
        _write(context, builder, view, target, name, _read(context, builder, view, source, name))


def _locate(call: Call, squads: Any, first: Any, slot: Any) -> Any:
    context, builder = call.context, call.builder
    array = context.make_array(call.kinds[0])(context, builder, squads)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(
            context, builder, builder.udiv(first, first.type(WIDTH)), array.nitems
        )
    # With no division in it, LLVM turns this into one addition in a loop over squads.
    offset = builder.mul(first, first.type(call.kinds[0].dtype.size // WIDTH))
    squad = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [offset])
    return cgutils.make_anonymous_struct(builder, [squad, slot])


def _field(context: Any, builder: Any, view: _View, place: Any, name: str) -> tuple[Any, Any]:
    """The address of a field's eight values, and the member's slot."""
    squad, slot = cgutils.unpack_tuple(builder, place)
    kind = context.get_value_type(Vector(view.element(name)))
    address = builder.gep(squad, [slot.type(view.record.offset(name))])
    return builder.bitcast(address, kind.as_pointer()), slot


def _one(context: Any, builder: Any, element: Any, address: Any, slot: Any) -> Any:
    numbers = builder.bitcast(address, context.get_value_type(element).as_pointer())
    return builder.gep(numbers, [slot])


def _read(context: Any, builder: Any, view: _View, place: Any, name: str) -> Any:
    address, slot = _field(context, builder, view, place, name)
    if view.whole:
        return builder.load(address, align=1)
    if view.element(name) != types.boolean:
        return builder.load(_one(context, builder, view.element(name), address, slot))
    byte = builder.load(builder.bitcast(address, cgutils.voidptr_t))
    return builder.trunc(builder.lshr(byte, builder.trunc(slot, byte.type)), ir.IntType(1))


def _write(context: Any, builder: Any, view: _View, place: Any, name: str, value: Any) -> None:
    address, slot = _field(context, builder, view, place, name)
    if view.whole:
        builder.store(value, address, align=1)
    elif view.element(name) != types.boolean:
        builder.store(value, _one(context, builder, view.element(name), address, slot))
    else:
        address = builder.bitcast(address, cgutils.voidptr_t)
        bit = builder.shl(cgutils.int8_t(1), builder.trunc(slot, cgutils.int8_t))
        others = builder.and_(builder.load(address), builder.not_(bit))
        builder.store(builder.select(value, builder.or_(others, bit), others), address)


def _assign(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    _write(context, builder, signature.args[0], values[0], name, values[1])


lower_getattr_generic(_View)(_read)
lower_setattr_generic(_View)(_assign)
