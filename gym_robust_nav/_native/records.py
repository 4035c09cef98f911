"""Records that are stored in *batches*, with one column for each field.

In a kernel, `record_at(batch, i).x` is a plain number that can be assigned to, and `batch.x` is the
whole column. LLVM turns a plain loop over a batch's records into vector instructions.
"""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
from llvmlite import ir
from numba.core import cgutils
from numba.core import types as numba_types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import models, register_model

from gym_robust_nav._native.aliases import Array
from gym_robust_nav._native.compiler import inline
from gym_robust_nav._native.fingerprint import digest
from gym_robust_nav._native.instructions import Call, instruction, types
from gym_robust_nav._native.memory import CACHE_LINE, aligned_zeros

BATCH = 128  # So many robots stay in the fastest cache from one phase of a step to the next.
# A bool is stored as an int32, since vectors of bytes stall the processor beside wider ones. So
# that no other field is taken for a bool, real int32s are widened.
_STORED: dict[Any, Any] = {np.dtype(bool): np.dtype("i4"), np.dtype("i4"): np.dtype("i8")}


def new_batches(fields: Mapping[str, npt.DTypeLike], count: int) -> Array:
    """Zeros for `count` records, and for as many more as fill the last batch."""
    dtypes = ((name, _STORED.get(np.dtype(kind), np.dtype(kind))) for name, kind in fields.items())
    return aligned_zeros((-(-count // BATCH),), _batch_dtype(*dtypes))


@inline
def padded(count: int) -> int:
    """A loop over so many of a batch's records fills its last vector, and needs no slow tail."""
    return (count + 7) & -8


def column(batches: Array, name: str, count: int) -> Array:
    """A copy of one field of the first records."""
    values = batches[name].flatten()[:count]
    return values.astype(bool) if values.dtype == np.int32 else values


class RecordView:
    """One record for Python, with its fields as attributes."""

    def __init__(self, batches: Array, index: int) -> None:
        vars(self).update(_batches=batches, _place=divmod(index, BATCH))

    def __getattr__(self, name: str) -> Any:
        value = self._column(name)[self._place]
        return bool(value) if value.dtype == np.int32 else value

    def __setattr__(self, name: str, value: Any) -> None:
        self._column(name)[self._place] = value

    def _column(self, name: str) -> Any:
        if name.startswith("__") or name not in self._batches.dtype.names:
            raise AttributeError(f"there is no field {name!r}")
        return self._batches[name]


@functools.cache
def _batch_dtype(*fields: tuple[str, np.dtype[Any]]) -> np.dtype[Any]:
    # The gaps keep one record's fields from all competing for the same few sets of the cache.
    ends = np.cumsum([0, *(BATCH * dtype.itemsize + CACHE_LINE for _, dtype in fields)]).tolist()
    names, formats = zip(*((name, (dtype, BATCH)) for name, dtype in fields), strict=True)
    layout = {"names": names, "formats": formats, "offsets": ends[:-1], "itemsize": ends[-1]}
    return np.dtype(layout, align=True)  # type: ignore[call-overload, no-any-return]


class _RecordType(numba_types.Type):
    def __init__(self, batch: Any) -> None:
        self.batch = batch
        super().__init__(f"record_{digest(str(batch).encode())}")

    def field(self, name: str) -> Any:
        stored = self.batch.typeof(name).dtype
        return types.boolean if stored == types.int32 else stored


@register_model(_RecordType)
class _RecordModel(models.StructModel):
    def __init__(self, manager: Any, kind: _RecordType) -> None:
        super().__init__(manager, kind, [("batch", types.voidptr), ("index", types.intp)])


@infer_getattr
class _Fields(AttributeTemplate):
    key = _RecordType

    def generic_resolve(self, kind: _RecordType, name: str) -> Any:
        return kind.field(name) if name in kind.batch.fields else None


@instruction(lambda batch, index: _RecordType(batch)(batch, types.intp))
def record_at(call: Call, batch: Any, index: Any) -> Any:
    """Record number `index` of one batch."""
    if call.context.enable_boundscheck:
        cgutils.do_boundscheck(call.context, call.builder, index, index.type(BATCH))
    start = call.builder.bitcast(batch, cgutils.voidptr_t)
    return cgutils.make_anonymous_struct(call.builder, [start, index])


@instruction(types.none)
def copy_record(call: Call, source: Any, target: Any) -> None:
    context, builder, kind = call.context, call.builder, call.kinds[0]
    for name in kind.batch.fields:
        _write(context, builder, kind, target, name, _read(context, builder, kind, source, name))


@instruction(types.none)
def clear_record(call: Call, record: Any) -> None:
    context, builder, kind = call.context, call.builder, call.kinds[0]
    for name in kind.batch.fields:
        zero = context.get_constant_null(kind.field(name))
        _write(context, builder, kind, record, name, zero)


@instruction(lambda rows, index, like: like(rows, types.intp, like))
def row_as(call: Call, rows: Any, index: Any, like: Any) -> Any:
    """A row of a float32 table as a tuple like `like`, or its only entry as a number like it."""
    context, builder, result = call.context, call.builder, call.result
    kinds = [*result] if isinstance(result, types.BaseTuple) else [result]
    data = context.make_array(call.kinds[0])(context, builder, rows).data
    start = builder.gep(data, [builder.mul(index, index.type(len(kinds)))], inbounds=True)
    values = []
    for position, kind in enumerate(kinds):
        value = builder.load(builder.gep(start, [index.type(position)], inbounds=True))
        values.append(context.cast(builder, _tag(builder, value, "row of"), types.float32, kind))
    return values[0] if kinds == [result] else context.make_tuple(builder, result, values)


def _address(context: Any, builder: Any, kind: _RecordType, record: Any, name: str) -> Any:
    batch, index = cgutils.unpack_tuple(builder, record)
    start = builder.gep(batch, [index.type(kind.batch.offset(name))], inbounds=True)
    stored = context.get_data_type(kind.batch.typeof(name).dtype)
    return builder.gep(builder.bitcast(start, stored.as_pointer()), [index], inbounds=True)


def _tag(builder: Any, access: Any, name: str) -> Any:
    """Tell LLVM that different fields never overlap, which it must know to vectorise a loop."""
    node, zero = builder.module.add_metadata, ir.IntType(64)(0)
    field = node([name, node(["fields"]), zero])
    access.set_metadata("tbaa", node([field, field, zero]))
    return access


def _read(context: Any, builder: Any, kind: _RecordType, record: Any, name: str) -> Any:
    stored = _tag(builder, builder.load(_address(context, builder, kind, record, name)), name)
    is_bool = kind.field(name) == types.boolean
    return cgutils.is_true(builder, stored) if is_bool else stored


def _write(context: Any, builder: Any, kind: Any, record: Any, name: str, value: Any) -> None:
    stored = context.cast(builder, value, kind.field(name), kind.batch.typeof(name).dtype)
    _tag(builder, builder.store(stored, _address(context, builder, kind, record, name)), name)


def _assign(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    kind, given = signature.args
    value = context.cast(builder, values[1], given, kind.field(name))
    _write(context, builder, kind, values[0], name, value)


lower_getattr_generic(_RecordType)(_read)
lower_setattr_generic(_RecordType)(_assign)
