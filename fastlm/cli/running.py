"""What a command that works through many scans does to its own process. The library does none of this to its host."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from fastlm.batch.threads import SINGLE_THREADED

SIGNALLED = 128  # shells report the end by a signal as this plus its number


@contextmanager
def long_run(advice: str) -> Iterator[None]:
    """Stop on SIGTERM, which a queue sends at its time limit, as on Ctrl-C: files are closed, and `advice` printed."""
    received = signal.SIGINT

    def stop(number: int, _: object) -> None:
        nonlocal received
        received = signal.Signals(number)
        raise KeyboardInterrupt

    if "numpy" not in sys.modules:  # BLAS then starts no threads that we would only hold idle
        os.environ.update(SINGLE_THREADED)
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, stop))
        try:
            yield
        except KeyboardInterrupt:
            click.echo(f"fastlm: stopped. {advice}", err=True)
            raise click.exceptions.Exit(SIGNALLED + received) from None
