"""Memory for kernels, which cannot allocate any themselves."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import numpy.typing as npt
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from gym_robust_nav._native.aliases import Array
from gym_robust_nav._native.instructions import Call, instruction, types

CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: npt.DTypeLike) -> Array:
    """An array that starts on a cache line, so that no load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % CACHE_LINE)


def on_stack(shape: tuple[int, ...], dtype: npt.DTypeLike) -> Callable[[], Array]:
    """A kernel function that gives an unfilled array, which lasts until its caller returns."""
    like = np.empty(shape, dtype)
    kind = numba.typeof(like)

    @instruction(kind)
    def new_array(call: Call) -> Any:
        context, builder = call.context, call.builder
        room = cgutils.alloca_once(builder, cgutils.int8_t, like.nbytes)
        room.align = CACHE_LINE
        array = context.make_array(kind)(context, builder)
        data = builder.bitcast(room, array.data.type)
        sizes, strides = ([*map(cgutils.intp_t, each)] for each in (like.shape, like.strides))
        populate_array(array, data, sizes, strides, like.itemsize, None)
        return array._getvalue()

    vars(new_array)["details"] = shape, like.dtype  # This goes into its callers' fingerprints.
    return new_array


@instruction(lambda source, target: types.none(source, source))
def copy_array(call: Call, source: Any, target: Any) -> None:
    """`target[:] = source`, for arrays in C order and of one shape."""
    context, builder = call.context, call.builder
    views = [context.make_array(call.kinds[0])(context, builder, each) for each in (target, source)]
    count = views[1].nitems
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, count, builder.add(views[0].nitems, count.type(1)))
    cgutils.raw_memcpy(builder, views[0].data, views[1].data, count, views[1].itemsize)
