"""Settings for a process that is gaspath's alone: the command, or a fleet's worker. A caller's is left as it is."""

import atexit
import gc

# Diagnosis multiplies only small matrices. More threads gain nothing there, and spin between the products.
ONE_BLAS_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_OBJECTS_A_COLLECTION = 50_000  # Python's default is 700


def collect_garbage_seldom() -> None:
    """The libraries make half a million lasting objects, which Python would search many times, and again at exit."""
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)
