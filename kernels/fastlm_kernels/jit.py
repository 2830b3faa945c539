"""The one place that sets JIT options."""

import gc
import hashlib
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast-math but "nnan" and "ninf": NaN marks missing data, and infinity starts a search.
FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
# No kernel is passed round as a value, which is what the C wrapper is for.
OPTIONS: dict[str, Any] = {"fastmath": FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
_IMPORTED = re.compile(rb"^from fastlm_kernels\.(\w+) import", re.MULTILINE)


@cache
def _digest(file: Path) -> str:
    """Of a kernel's file, of all that it imports from this package, and of whether bounds are checked."""
    source = file.read_bytes()
    imported = [_digest(file.with_name(f"{name.decode()}.py")) for name in _IMPORTED.findall(source)]
    checked = bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
    return hashlib.sha256(source + repr((imported, checked)).encode()).hexdigest()[:10]


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import all that its compiler knows, SciPy included, which takes a third of a second.

        Stored code needs only the runtime that counts references. A compilation does the imports for itself.
        """
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


class _Compiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        """Searching the compiler's objects for cycles would take a tenth of its time."""
        with ExitStack() as stack:
            if gc.isenabled():
                stack.callback(gc.enable)
                gc.disable()
            return super().compile_extra(func)


def kernel(function: Function) -> Function:
    """Compile on first use: serial, without the GIL, and cached on disk where that is possible.

    One whose name is private is for other kernels alone, and is stored as a part of theirs.
    """
    if function.__name__.startswith("_"):
        return cast(Function, register_jitable(**OPTIONS)(function))
    compiled = numba.njit(nogil=True, pipeline_class=_Compiler, **OPTIONS)(function)
    # With no source, or no folder that Numba may write to, each process compiles for itself.
    with suppress(RuntimeError, OSError):
        # Numba watches only the kernel's own file, but names its cache after the kernel.
        function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename))}"
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a small helper into the hot loop that calls it. Called from Python, it runs as Python."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))
