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

_lock = threading.Lock()
_blas_limits: list[Any] = []  # one for each block that is running, in any thread; the first has the host's own


@contextmanager
def single_threaded() -> Iterator[None]:
    """For a process that is not ours. The limits are as they were once every such block has ended."""
    blas, openmp = _libraries(len(sys.modules))
    # OpenMP's limit is each thread's own. BLAS's is the process's, so it must hold until the last thread is done.
    with openmp.limit(limits=1):
        with _lock:
            _blas_limits.append(blas.limit(limits=1))
        try:
            yield
        finally:
            with _lock:
                _blas_limits.pop().restore_original_limits()


@lru_cache(maxsize=1)
def _libraries(modules: int) -> tuple[Any, Any]:
    """Looked for again after an import, as SciPy brings a BLAS of its own."""
    import numpy  # noqa: F401
    import pykdtree.kdtree  # noqa: F401
    from threadpoolctl import ThreadpoolController

    loaded = ThreadpoolController()
    return loaded.select(user_api="blas"), loaded.select(user_api="openmp")
