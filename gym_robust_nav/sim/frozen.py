"""Arguments that are converted for a kernel once, and not at every call.

Converting a simulation's twenty arrays takes longer than stepping one robot.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from gym_robust_nav.jit import Array, kernel

_ROOM = 1_024  # 8-byte words: several times what a simulation needs


class Frozen:
    """Keeps a tuple alive, with its native form. The arrays' contents stay free to change."""

    def __init__(self, values: tuple[Any, ...]) -> None:
        self.values, self._native = values, np.zeros(_ROOM, np.int64)
        self._numba_type_ = _FrozenType(numba.typeof(values))
        self.address = self._native.ctypes.data
        _freeze(values, self._native)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must point into its own arrays."""
        return Frozen, (self.values,)


class _FrozenType(types.Type):
    def __init__(self, content: Any) -> None:
        super().__init__(f"frozen({content})")
        self.content = content


register_model(_FrozenType)(models.OpaqueModel)


def _unbox(kind: Any, frozen: Any, unboxer: Any) -> Any:
    number = unboxer.pyapi.object_getattr_string(frozen, "address")
    address = unboxer.pyapi.long_as_voidptr(number)
    unboxer.pyapi.decref(number)
    return NativeValue(address)


def _thaw(_: Any, frozen: Any) -> Any:
    def load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.get_value_type(frozen.content).as_pointer()
        return builder.load(builder.bitcast(values[0], pointer))

    return frozen.content(frozen), load


def _store(_: Any, content: Any, room: Any) -> Any:
    def store(context: Any, builder: Any, signature: Any, values: Any) -> None:
        assert context.get_abi_sizeof(values[0].type) <= 8 * _ROOM
        data = context.make_array(room)(context, builder, values[1]).data
        builder.store(values[0], builder.bitcast(data, values[0].type.as_pointer()))

    return types.void(content, room), store


unbox(_FrozenType)(_unbox)
thaw: Callable[[Frozen], Any] = intrinsic(_thaw)  # in a kernel, the tuple again
_write: Callable[[Any, Array], None] = intrinsic(_store)


@kernel
def _freeze(values: tuple[Any, ...], room: Array) -> None:
    _write(values, room)
