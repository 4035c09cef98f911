"""Arguments that are converted for a kernel once, and not at every call.

Converting a simulation's twenty arrays takes longer than stepping a hundred robots.
"""

from typing import Any

import numba
import numpy as np
from numba.core import types as numba_types
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox

from gym_robust_nav.jit import Array, kernel
from gym_robust_nav.sim.simd.instructions import Call, instruction, types

_ROOM = 1_024  # 8-byte words: several times what a simulation needs


class Frozen(int):
    """The address of a tuple's native form. It keeps the arrays alive, and free to change.

    Only a kernel from `jit.bind` takes one.
    """

    values: Any
    _native: Array

    def __new__(cls, values: tuple[Any, ...]) -> "Frozen":
        native = np.zeros(_ROOM, np.int64)
        frozen = super().__new__(cls, native.ctypes.data)
        frozen._native = native
        frozen.replace(values)
        return frozen

    def replace(self, values: tuple[Any, ...]) -> None:
        """With a tuple of the same types."""
        _freeze(values, self._native)
        self.values = values

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must point into its own arrays."""
        return Frozen, (self.values,)


class _FrozenType(numba_types.Type):
    def __init__(self, content: Any) -> None:
        super().__init__(f"frozen({content})")
        self.content = content


register_model(_FrozenType)(models.OpaqueModel)
typeof_impl.register(Frozen)(lambda frozen, _: _FrozenType(numba.typeof(frozen.values)))
unbox(_FrozenType)(lambda _, frozen, unboxer: NativeValue(unboxer.pyapi.long_as_voidptr(frozen)))


@instruction(lambda frozen: frozen.content)
def thaw(call: Call, address: Any) -> Any:
    """In a kernel, the tuple again."""
    pointer = call.context.get_value_type(call.result).as_pointer()
    return call.builder.load(call.builder.bitcast(address, pointer))


@instruction(types.none)
def _write(call: Call, values: Any, room: Any) -> None:
    assert call.context.get_abi_sizeof(values.type) <= 8 * _ROOM
    data = call.context.make_array(call.kinds[1])(call.context, call.builder, room).data
    call.builder.store(values, call.builder.bitcast(data, values.type.as_pointer()))


@kernel
def _freeze(values: tuple[Any, ...], room: Array) -> None:
    _write(values, room)
