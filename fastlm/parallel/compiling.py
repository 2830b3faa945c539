"""Noticing that Numba compiles, so that the user is told, and workers compile each kernel once between them."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any


def announcing(on_compile: Callable[[], None]) -> AbstractContextManager[Any]:
    """Call `on_compile` whenever this process compiles within the block."""
    from numba.core import event

    return event.install_listener("numba:compile", _listener(lambda _: on_compile(), lambda _: None))


class Turns:
    """The parent's side: while the cache on disk is being filled, one worker at a time may load or compile a kernel.

    The others then find it in the cache. With a full cache, or none, they do not wait for each other.
    """

    def __init__(self, on_compile: Callable[[], None] | None) -> None:
        self._on_compile = on_compile
        self._turn = threading.Lock()
        self._holder: object = None
        self._filling: bool | None = None  # unknown until a first kernel has been loaded or compiled

    def handle(self, worker: object, message: str) -> None:
        """Act on a message from `take_turns`. The worker waits until this returns."""
        if message == "load":
            self._turn.acquire()
            self._holder = worker
            if self._filling is False:
                self.release(worker)
        elif message == "loaded":
            self._filling = bool(self._filling)
            self.release(worker)
        else:
            self._filling = message == "compile to cache"
            if not self._filling:
                self.release(worker)
            if self._on_compile:
                self._on_compile()

    def release(self, worker: object) -> None:
        if self._holder is worker:
            self._holder = None
            self._turn.release()


def take_turns(tell: Callable[[str], None]) -> None:
    """A worker's side. Numba holds its compiler lock from looking in the cache until it has written there."""
    from numba.core import event
    from numba.core.registry import cpu_target
    from numba.core.runtime import rtsys

    rtsys.initialize(cpu_target.target_context)  # these take the lock too, which would pass for a hit in the cache
    depth = 0
    told = False

    def locking(_: Any) -> None:
        nonlocal depth, told
        depth += 1
        if depth == 1:
            told = False
            tell("load")

    def unlocked(_: Any) -> None:
        nonlocal depth
        depth -= 1
        if depth == 0:
            tell("loaded")

    def compiling(happening: Any) -> None:
        nonlocal told
        if not told:  # what a kernel calls is compiled within it
            told = True
            tell("compile to cache" if happening.data["dispatcher"].stats.cache_path else "compile")

    event.register("numba:compiler_lock", _listener(locking, unlocked))
    event.register("numba:compile", _listener(compiling, lambda _: None))


def _listener(on_start: Callable[[Any], None], on_end: Callable[[Any], None]) -> Any:
    from numba.core.event import Listener

    return type("Listener", (Listener,), {"on_start": staticmethod(on_start), "on_end": staticmethod(on_end)})()
