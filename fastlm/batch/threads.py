"""Keeping BLAS and OpenMP to one thread: scans run side by side, and sums come out alike wherever they run."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

# For the processes that we start. A library reads these as it loads.
SINGLE_THREADED = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

_counting = threading.Lock()
_users = 0
_blas_limits: dict[Any, Any] = {}  # by the set of libraries that each holds down


@contextmanager
def single_threaded() -> Iterator[None]:
    """For a process that is not ours. The limits are as they were once the last thread has left the block."""
    global _users
    with _counting:
        blas, openmp = _libraries(len(sys.modules))
        if blas not in _blas_limits:
            _blas_limits[blas] = blas.limit(limits=1)
        _users += 1
    try:
        with openmp.limit(limits=1):  # OpenMP's limit is each thread's own; BLAS's is the process's
            yield
    finally:
        with _counting:
            _users -= 1
            while _users == 0 and _blas_limits:
                _blas_limits.popitem()[1].restore_original_limits()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> tuple[Any, Any]:
    """Looked for again after an import, as SciPy brings a BLAS of its own."""
    import numpy  # noqa: F401
    import pykdtree.kdtree  # noqa: F401
    from threadpoolctl import ThreadpoolController

    loaded = ThreadpoolController()
    return loaded.select(user_api="blas"), loaded.select(user_api="openmp")
