"""The one place that sets JIT options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast-math but "nnan" and "ninf": NaN marks missing data, and infinity starts a search.
FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def _jit(function: Function, **extra: Any) -> Function:
    options = {"nogil": True, "fastmath": FAST_MATH, "error_model": "numpy", **extra}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Numba found no folder that it may write to, so each process compiles for itself.
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile on first use: serial, without the GIL, and cached on disk where that is possible."""
    return _jit(function)


def inline(function: Function) -> Function:
    """Compile a small helper into the hot loop that calls it."""
    return _jit(function, forceinline=True)
