"""Names for the array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
Records = NDArray[Any]  # a structured array
RecordView = Any  # one of its records, through which the array can be changed
