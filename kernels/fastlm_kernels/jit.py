"""The one place that sets JIT options."""

import hashlib
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from fastlm_kernels.shortcuts import shortcuts

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast-math but "nnan" and "ninf": NaN marks missing data, and infinity starts a search.
FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
# No kernel is passed round as a value, which is what the C wrapper is for.
OPTIONS: dict[str, Any] = {"fastmath": FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
PATIENCE_SECONDS = 15  # with another process that compiles the same kernel: several times what any takes
_IMPORTED = re.compile(rb"^from fastlm_kernels\.(\w+) import", re.MULTILINE)


@cache
def _digest(file: Path) -> str:
    """Of a kernel's file, of all that it imports from this package, and of whether bounds are checked."""
    source = file.read_bytes()
    imported = [_digest(file.with_name(f"{name.decode()}.py")) for name in _IMPORTED.findall(source)]
    checked = bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
    return hashlib.sha256(source + repr((imported, checked)).encode()).hexdigest()[:10]


class _Cache(FunctionCache):
    """A kernel's stored code. Of the processes that lack it, one compiles it, and the others wait and load that."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._lock_path, self._turn = Path(self.cache_path, f"{function.__qualname__}.lock"), ExitStack()

    def fetch(self, load_or_compile: Callable[[Any], Any], signature: Any) -> Any:
        with global_compiler_lock, shortcuts(), self._turn:
            return load_or_compile(signature)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if stored := self._stored(sig, target_context):
            return stored
        from filelock import FileLock  # slow to load

        with suppress(OSError, NotImplementedError):  # the wait is over, or the disk has no locks
            self._turn.enter_context(FileLock(self._lock_path, timeout=PATIENCE_SECONDS, fallback_to_soft=False))
        return self._stored(sig, target_context)

    def _stored(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that its compiler knows, SciPy included, which takes a third of a second.

        Stored code needs only the runtime that counts references. A compilation does the imports for itself.
        """
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compile on first use: serial, without the GIL, and cached on disk where that is possible.

    One whose name is private is for other kernels alone, and is stored as a part of theirs.
    """
    if function.__name__.startswith("_"):
        return cast(Function, register_jitable(forceinline=False, **OPTIONS)(function))
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    # With no source, or no folder that Numba may write to, each process compiles for itself.
    with suppress(RuntimeError, OSError):
        # Numba watches only the kernel's own file, but names its cache after the kernel.
        function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename))}"
        compiled._cache = _Cache(function)
        compiled.compile = partial(compiled._cache.fetch, compiled.compile)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a small helper into the hot loop that calls it. Called from Python, it runs as Python."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


def is_stored(compiled: Any) -> bool:
    """Whether other processes find a kernel's code once it has been compiled."""
    return isinstance(compiled._cache, _Cache)
