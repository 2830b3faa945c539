"""Noticing that Numba compiles, so that the user is told."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any


def announcing(on_compile: Callable[[], None]) -> AbstractContextManager[Any]:
    """Call `on_compile` whenever this process starts to compile a kernel within the block."""
    from numba.core import event

    class Listener(event.Listener):
        depth = 0  # what a kernel calls is compiled within it

        def on_start(self, _: Any) -> None:
            self.depth += 1
            if self.depth == 1:
                on_compile()

        def on_end(self, _: Any) -> None:
            self.depth -= 1

    return event.install_listener("numba:compile", Listener())
