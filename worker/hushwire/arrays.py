"""Names for the NumPy arrays that pass between modules."""

import math

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Ids = NDArray[np.int32]
Indices = NDArray[np.int64]
Keys = NDArray[np.uint64]


def aligned(*shape: int) -> Floats:
    """An empty array that starts on a cache line. Wide loads that straddle two are slow."""
    size = math.prod(shape)
    room = np.empty(size + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:size].reshape(shape)
