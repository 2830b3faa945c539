"""The one place that sets JIT options."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast-math but "nnan" and "ninf": NaN marks missing data, and infinity starts a search.
FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_IMPORTED = re.compile(rb"^from fastlm_kernels\.(\w+) import", re.MULTILINE)


@cache
def _digest(file: Path) -> str:
    """Of a kernel's file, of all that it imports from this package, and of whether bounds are checked."""
    source = file.read_bytes()
    imported = [_digest(file.with_name(f"{name.decode()}.py")) for name in _IMPORTED.findall(source)]
    checked = bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
    return hashlib.sha256(source + repr((imported, checked)).encode()).hexdigest()[:10]


def _jit(function: Function, **extra: Any) -> Function:
    options = {"nogil": True, "fastmath": FAST_MATH, "error_model": "numpy", **extra}
    try:
        # Numba watches only the kernel's own file, but names its cache after the kernel.
        function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename))}"
        return cast(Function, numba.njit(cache=True, **options)(function))
    except (RuntimeError, OSError):
        # There is no source, or no folder that Numba may write to, so each process compiles for itself.
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile on first use: serial, without the GIL, and cached on disk where that is possible."""
    return _jit(function)


def inline(function: Function) -> Function:
    """Compile a small helper into the hot loop that calls it."""
    return _jit(function, forceinline=True)
