"""Everything that touches numba's or LLVM's internals. Look here first if a new numba fails.

`@kernel` marks a function that Python calls. `@inline` and `@routine` mark functions that kernels
call: the first is pasted into its callers, and the second is compiled once.
"""

from gym_robust_nav._native.aliases import Array, Record, float32, int64, uint64
from gym_robust_nav._native.compiler import (
    brief_kernel,
    inline,
    kernel,
    never_inline,
    routine,
    vectorised,
)

__all__ = [
    "Array",
    "Record",
    "brief_kernel",
    "float32",
    "inline",
    "int64",
    "kernel",
    "never_inline",
    "routine",
    "uint64",
    "vectorised",
]
