"""Keeping BLAS and OpenMP to one thread: scans run side by side, and sums come out alike wherever they run."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

# For the processes that we start. A library reads these as it loads.
SINGLE_THREADED = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

_blas_holder, _turn = threading.RLock(), threading.RLock()


@contextmanager
def single_threaded() -> Iterator[None]:
    """For a process that is not ours. The limits are as they were once the block has ended."""
    blas, openmp = _libraries(len(sys.modules))
    with ExitStack() as stack:
        # OpenMP's limit is each thread's own. BLAS's is the process's, and only the thread that set it can undo it.
        if _blas_holder.acquire(blocking=False):
            stack.callback(_blas_holder.release)
            stack.enter_context(blas.limit(limits=1))
        with openmp.limit(limits=1):
            yield


@contextmanager
def blas_alone() -> Iterator[None]:
    """For the steps of detection that lean on BLAS. Threads take turns, so none restores the limit under another."""
    with _turn, single_threaded():
        yield


@lru_cache(maxsize=1)
def _libraries(modules: int) -> tuple[Any, Any]:
    """Looked for again after an import, as SciPy brings a BLAS of its own."""
    import numpy  # noqa: F401
    import pykdtree.kdtree  # noqa: F401
    from threadpoolctl import ThreadpoolController

    loaded = ThreadpoolController()
    return loaded.select(user_api="blas"), loaded.select(user_api="openmp")
