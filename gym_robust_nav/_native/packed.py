"""Packs arguments for kernels once, and not at every call. Every raw pointer is made here.

Converting a simulation's arrays takes numba longer than stepping a hundred robots.
"""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core import types as numba_types
from numba.extending import NativeValue, lower_builtin, models, register_model, typeof_impl, unbox
from numba.np.arrayobj import populate_array

from gym_robust_nav._native.fingerprint import digest
from gym_robust_nav._native.functions import FunctionType, function_type
from gym_robust_nav._native.instructions import Call, instruction, types

_numba: Any = numba
_WORD = ir.IntType(64)


class Packed(int):
    """The address of some values of one type, which a kernel reads with `unpack(packed, index)`.

    A value is a number, None, a function, an array, a `Bound`, a `Packed`, or a tuple of those.
    The arrays are kept alive, and kernels change them in place.
    """

    values: Sequence[Any]
    _numba_type_: Any

    def __new__(cls, values: Sequence[Any], like: Any = None) -> "Packed":
        """`like` gives the type where there may be no values."""
        words: list[int] = [len(values)]
        kinds = {_flatten(value, words) for value in values or [like]}
        if len(kinds) > 1:
            raise TypeError(f"packed values must have one type, not {kinds}")
        memory = np.array(words, np.uint64)
        packed = super().__new__(cls, memory.ctypes.data)
        vars(packed).update(values=values, _memory=memory, _numba_type_=_packed_type(*kinds))
        return packed

    def __reduce__(self) -> Any:
        raise TypeError("an address cannot be copied: see `Repacking`")


class Bound:
    """A kernel with its first arguments packed. Both Python and other kernels can call it.

    A kernel that calls it does not depend on its code, so neither is compiled twice.
    """

    def __init__(self, function: Any, packed: Sequence[Packed], *like: Any) -> None:
        """`like` has an example of each remaining argument.

        For other kernels to call it, it needs exactly one packed argument. With no function, it
        only stands for the type of those that return nothing.
        """
        self._function, self._packed = function, packed
        self._kinds = tuple(each._numba_type_ for each in packed) + tuple(map(_typeof, like))

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*self._packed, *arguments)

    @functools.cached_property
    def unchecked(self) -> Callable[..., Any]:
        """The caller vouches for its arguments' types, since checking takes a step's time."""
        return functools.partial(self._compiled.entry_point, *self._packed)

    @functools.cached_property
    def _compiled(self) -> Any:
        if not hasattr(self._function, "overloads"):
            self._function()  # It says that the compiler is switched off.
        if self._kinds not in self._function.overloads:
            self._function.compile(self._kinds)
        return self._function.overloads[self._kinds]

    @functools.cached_property
    def _native(self) -> tuple[Any, list[int]]:
        if self._function is None:
            return _BoundType(types.none, self._kinds), [0, 0]
        compiled, [data] = self._compiled, self._packed
        code = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
        return _BoundType(compiled.signature.return_type, self._kinds[1:]), [code, data]


class Repacking:
    """A base for objects that keep `Packed` and `Bound` values in cached properties.

    A copy packs again, and has arrays of its own: joblib and pickle can hand over read-only ones.
    """

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not self._is_cached(name)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(copy.deepcopy(state))

    def repack(self) -> None:
        """Call this after replacing anything that was packed."""
        for name in [*filter(self._is_cached, vars(self))]:
            delattr(self, name)

    def _is_cached(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), functools.cached_property)


class _PackedType(numba_types.Type):
    def __init__(self, content: Any) -> None:
        self.content = content
        super().__init__(f"packed_{digest(_spell(content).encode())}")

    @property
    def key(self) -> Any:
        return self.content

    def __hash__(self) -> int:
        return hash(self.name)  # Hashing the key would walk through every nested type.


class _BoundType(numba_types.Callable):
    def __init__(self, result: Any, kinds: tuple[Any, ...]) -> None:
        self.result, self.kinds = result, kinds
        super().__init__(f"bound({kinds} -> {result})")

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return self.result(*self.kinds).replace(recvr=self)

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, signature: Any) -> Any:
        return _BoundType


_packed_type = functools.cache(_PackedType)
typeof_impl.register(Packed)(lambda packed, _: packed._numba_type_)
register_model(_PackedType)(models.OpaqueModel)
unbox(_PackedType)(lambda _, packed, unboxer: NativeValue(unboxer.pyapi.long_as_voidptr(packed)))


@register_model(_BoundType)
class _BoundModel(models.StructModel):
    def __init__(self, manager: Any, kind: _BoundType) -> None:
        super().__init__(manager, kind, [("code", types.voidptr), ("data", types.voidptr)])


@lower_builtin(_BoundType, _BoundType, types.VarArg(types.Any))
def _call_bound(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (code, data), convention = cgutils.unpack_tuple(builder, values[0]), context.call_conv
    result, kinds = signature.return_type, [types.voidptr, *signature.args[1:]]
    function = builder.bitcast(code, convention.get_function_type(result, kinds).as_pointer())
    status, value = convention.call_function(builder, function, result, kinds, [data, *values[1:]])
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return value


@instruction(lambda packed, index: packed.content(packed, types.int64))
def unpack(call: Call, packed: Any, index: Any) -> Any:
    """One of the values, in a kernel. Only the parts that are used get loaded."""
    builder, words = call.builder, call.builder.bitcast(packed, _WORD.as_pointer())
    if call.context.enable_boundscheck:
        cgutils.do_boundscheck(call.context, builder, index, builder.load(words))
    start = builder.gep(words, [builder.mul(index, _WORD(_count_words(call.result)))])
    unchanging = builder.module.add_metadata([])

    def read() -> Iterator[Any]:
        for position in itertools.count(1):
            word = builder.load(builder.gep(start, [_WORD(position)]), align=1)
            word.set_metadata("invariant.load", unchanging)
            yield word

    return _rebuild(call, call.result, read())


@instruction(types.int64)
def count_packed(call: Call, packed: Any) -> Any:
    """How many values there are, in a kernel."""
    return call.builder.load(call.builder.bitcast(packed, _WORD.as_pointer()))


def _flatten(value: Any, words: list[int]) -> Any:
    """Append a value's 64-bit words, and return its type."""
    if isinstance(value, np.ndarray):
        if not value.flags.carray:
            raise TypeError("a kernel's array must be writable, aligned and in C order")
        words += [value.ctypes.data, *value.shape]
        return _array_type(value.dtype, value.ndim)
    if isinstance(value, tuple):
        return _tuple_type(type(value), *(_flatten(each, words) for each in value))
    if isinstance(value, Packed):
        words.append(value)
        return value._numba_type_
    if isinstance(value, Bound):
        words += value._native[1]
        return value._native[0]
    if value is None or callable(value):
        return types.none if value is None else function_type(value)
    number = np.asarray(value)
    if number.dtype.kind not in "biuf" or number.ndim:
        raise TypeError(f"a kernel takes numbers, arrays and tuples of them, not {value!r}")
    words.append(int.from_bytes(number.tobytes(), "little"))
    return _numba.from_dtype(number.dtype)


def _count_words(kind: Any) -> int:
    if isinstance(kind, types.BaseTuple):
        return sum(map(_count_words, kind))
    if isinstance(kind, types.Array):
        return int(1 + kind.ndim)
    if isinstance(kind, types.NoneType | FunctionType):
        return 0
    return 2 if isinstance(kind, _BoundType) else 1


def _rebuild(call: Call, kind: Any, words: Iterator[Any]) -> Any:
    context, builder = call.context, call.builder
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_rebuild(call, each, words) for each in kind])
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder)
        data, *shape = itertools.islice(words, 1 + kind.ndim)
        itemsize = _WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
        strides = [*itertools.accumulate(shape[:0:-1], builder.mul, initial=itemsize)][::-1]
        populate_array(
            array, builder.inttoptr(data, array.data.type), shape, strides, itemsize, None
        )
        return array._getvalue()
    if isinstance(kind, types.NoneType | FunctionType):
        return context.get_dummy_value()
    if isinstance(kind, _BoundType):
        addresses = [builder.inttoptr(next(words), cgutils.voidptr_t) for _ in range(2)]
        return cgutils.make_anonymous_struct(builder, addresses)
    if isinstance(kind, _PackedType):
        # Told that its first value can always be read, LLVM moves those reads out of loops.
        address = builder.inttoptr(next(words), cgutils.voidptr_t)
        size = _WORD(8 * (1 + _count_words(kind.content)))
        address.set_metadata("dereferenceable", builder.module.add_metadata([size]))
        return address
    bits = builder.trunc(next(words), ir.IntType(getattr(kind, "bitwidth", 1)))
    return builder.bitcast(bits, context.get_value_type(kind))


def _spell(kind: Any) -> str:
    """A type's name leaves out the names of a tuple's fields."""
    if isinstance(kind, types.BaseTuple):
        return f"{getattr(kind, 'fields', '')}({', '.join(map(_spell, kind))})"
    return str(kind)


def _typeof(value: Any) -> Any:
    return _flatten(value, [])


@functools.cache
def _array_type(dtype: np.dtype[Any], dimensions: int) -> Any:
    return types.Array(_numba.from_dtype(dtype), dimensions, "C")


@functools.cache
def _tuple_type(cls: type, *kinds: Any) -> Any:
    return types.BaseTuple.from_types(kinds, None if cls is tuple else cls)
