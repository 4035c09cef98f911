"""Names for the types that kernels work with, loose enough for mypy."""

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
Record: TypeAlias = Any  # It has its fields as attributes.

# These are casts. An unsigned index skips numba's test for a negative one, and a helper is compiled
# again for each type of integer that it is given.
float32: Any = np.float32
int64: Any = np.int64
uint64: Any = np.uint64
