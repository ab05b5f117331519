"""Names for the NumPy arrays that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Ids = NDArray[np.int32]
Indices = NDArray[np.int64]
Keys = NDArray[np.uint64]
