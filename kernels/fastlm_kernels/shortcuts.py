"""Work that Numba can skip for our kernels: two fifths of the time to compile them, and half of that to load them.

Each shortcut replaces a method of Numba's, and only while a kernel of ours is fetched: the compiler's lock keeps
other threads out meanwhile. A release of Numba that they were not tried with works in its own way.
"""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import llvmlite.binding
import numba
from numba.core.codegen import CPUCodeLibrary, JITCPUCodegen
from numba.core.compiler import CompileResult
from numba.core.cpu import CPUContext
from numba.core.runtime.context import NRTContext
from numba.core.targetconfig import ConfigStack
from numba.core.types.functions import BaseFunction

TRIED_WITH = {(0, 68)}

_own: dict[str, Any] = {}  # Numba's methods, by name
_resolved: dict[Any, tuple[Any, Any]] = {}


@contextmanager
def shortcuts() -> Iterator[None]:
    with ExitStack() as stack:
        if gc.isenabled():  # searching the compiler's objects for cycles would take a tenth of the time
            stack.callback(gc.enable)
            gc.disable()
        if numba.version_info.short in TRIED_WITH:
            for owner, method in (
                (BaseFunction, get_call_type),
                (CPUContext, create_cfunc_wrapper),
                (CPUContext, get_executable),
                (CPUCodeLibrary, _optimize_functions),
                (NRTContext, get_meminfos),
                (CompileResult, _find_referenced_environments),
                (JITCPUCodegen, unserialize_library),
            ):
                name, present = method.__name__, getattr(owner, method.__name__)
                _own.setdefault(name, present)
                stack.callback(setattr, owner, name, present)
                setattr(owner, name, method)
        yield


def get_call_type(function: Any, context: Any, args: Any, kws: Any) -> Any:
    """Each operator and call is resolved once for each set of types, and not at every use in every round."""
    key = function, tuple(args), tuple(dict(kws).items())
    if key not in _resolved:
        signature = _own["get_call_type"](function, context, args, kws)
        _resolved[key] = signature, function.get_impl_key(signature)
    signature, implementation = _resolved[key]
    function._impl_keys[signature.args] = implementation  # the host's own code may have chosen another since
    return signature


def create_cfunc_wrapper(*_: Any) -> None:
    """Numba's own helpers get this for being passed round as values, which no kernel does."""


def get_executable(context: Any, library: Any, description: Any, environment: Any) -> Any:
    """A helper is optimised and turned into machine code as a part of its kernels, so it need not be by itself."""
    if library._finalized or not ConfigStack().top().no_cpython_wrapper:  # a kernel, from the cache or new
        return _own["get_executable"](context, library, description, environment)
    library._optimize_final_module = lambda: None
    library._finalize_final_module = lambda: setattr(library, "_finalized", True)
    library.finalize()
    return [].copy  # Numba wants a built-in function of its own to know it by, and never calls it


def get_meminfos(runtime: Any, builder: Any, kind: Any, value: Any) -> list[tuple[Any, Any]]:
    """Numba would write code that takes every value wholly apart, to find the references that it has to count."""
    model = runtime._context.data_model_manager[kind]
    if isinstance(kind, numba.types.Array):
        return [(model.get_type("meminfo"), model.get(builder, value, "meminfo"))]
    return _own["get_meminfos"](runtime, builder, kind, value) if model.contains_nrt_meminfo() else []


def _optimize_functions(library: Any, module: Any) -> None:
    """Numba would also set up its passes for each function that is only declared."""
    module.data_layout = library._codegen._data_layout
    for function in module.functions:
        if not function.is_declaration:
            passes, builder = library._codegen._function_pass_manager()
            passes.run(function, builder)


def _find_referenced_environments(_: Any) -> list[Any]:
    """Helpers touch no Python object. To restore their environments would import much of the compiler."""
    return []


def unserialize_library(generator: Any, stored: Any) -> Any:
    """Machine code is enough to run a kernel. Its bitcode is read only if another, which calls it, is compiled."""
    name, _, (machine_code, bitcode) = stored
    library = generator.create_library(name)
    library.enable_object_caching()
    library._set_compiled_object(machine_code)
    library._finalize_final_module()
    library._get_module_for_linking = cache(lambda: llvmlite.binding.parse_bitcode(bitcode))
    library.get_pointer_to_function = generator._engine.get_function_address
    return library
