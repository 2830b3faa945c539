"""What a command that works through many scans does to its own process. The library does none of this to its host."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from fastlm.batch.starting import start_quickly
from fastlm.batch.threads import SINGLE_THREADED

START_SECONDS = 2.0  # by when the imports are over
SIGNALLED = 128  # shells report the end by a signal as this plus its number


@contextmanager
def long_run(advice: str) -> Iterator[None]:
    """Stop on SIGTERM, which a queue sends at its time limit, as on Ctrl-C: files are closed, and `advice` printed."""
    received = signal.SIGINT

    def stop(number: int, _: object) -> None:
        nonlocal received
        received = signal.Signals(number)
        raise KeyboardInterrupt

    if "numpy" not in sys.modules:  # the process is the command's own, and the imports are still to come
        os.environ.update(SINGLE_THREADED)  # BLAS then starts no threads that we would only hold idle
        started = threading.Timer(START_SECONDS, start_quickly())
        started.daemon = True
        started.start()
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, stop))
        try:
            yield
        except KeyboardInterrupt:
            click.echo(f"fastlm: stopped. {advice}", err=True)
            raise click.exceptions.Exit(SIGNALLED + received) from None
