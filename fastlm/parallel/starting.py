"""A quicker start and end, for the processes that are ours: a command, or a worker."""

import atexit
import gc
from collections.abc import Callable

# Importing NumPy, SciPy and Numba makes some 200,000 lasting objects, which Python would search for cycles many times.
OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
# glibc maps each block afresh, at a fault for each page, unless it has seen a larger one freed. 32 MiB is its limit.
REUSED_BYTES = 30 << 20


def start_quickly() -> Callable[[], None]:
    """Collect garbage seldom, until the function that this returns is called, and not at all on exit."""
    bytes(REUSED_BYTES)  # never touched, so it costs nothing
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    return lambda: gc.set_threshold(*usual)
