"""Stopping a command on Ctrl-C, on Ctrl-Break, and on SIGTERM, which a queue sends at its time limit.

An exception that a signal raises just anywhere may be swallowed by a destructor, or turned into another by Numba or
HDF5. So a signal only asks, and the command stops between two items. It is forced if it takes too long, or asked twice.
"""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

GRACE_SECONDS = 1.0  # many times what a scan takes, and not long to wait after Ctrl-C
SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]


class Stopped(KeyboardInterrupt):
    """Not KeyboardInterrupt itself: once that has passed through an `exec` of text, as in making a dataclass,
    `python -m` ends by SIGINT whatever the exit status, even if it was caught."""

    def __init__(self, number: int) -> None:
        self.number = number


_requests: list[tuple[int, threading.Timer]] = []  # the signal that asked, and the timer that will force it


def stop_if_asked() -> None:
    """Call this where it is safe to stop."""
    for number, timer in _requests:
        timer.cancel()
        raise Stopped(number)


@contextmanager
def stoppable() -> Iterator[None]:
    """Raise `Stopped` from the block if a signal comes, unless the block finishes its work first."""
    report = sys.unraisablehook

    def report_others(unraisable: Any) -> None:
        if unraisable.exc_type is not Stopped:  # the request stands, and is met after the next item
            report(unraisable)

    with ExitStack() as stack:
        stack.callback(_forget)
        stack.callback(setattr, sys, "unraisablehook", report)
        sys.unraisablehook = report_others
        if threading.current_thread() is threading.main_thread():
            for number in SIGNALS:
                if signal.getsignal(number) != signal.SIG_IGN:  # as a script does for what it runs in the background
                    stack.callback(signal.signal, number, signal.signal(number, _ask))
        try:
            yield
        except BaseException:
            stop_if_asked()
            raise


def _forget() -> None:
    while _requests:
        _requests.pop()[1].cancel()


def _ask(number: int, _: object) -> None:
    stop_if_asked()
    timer = threading.Timer(GRACE_SECONDS, _thread.interrupt_main, [number])
    _requests.append((number, timer))
    timer.start()
