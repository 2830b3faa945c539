"""What a command that works through many scans does to its own process. The library does none of this to its host."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from fastlm.cli.progress import one_line
from fastlm.cli.stopping import Stopped, stoppable
from fastlm.core.shell import quote
from fastlm.parallel.starting import start_quickly
from fastlm.parallel.threads import SINGLE_THREADED

START_SECONDS = 2.0  # by when the imports are over
SIGNALLED = 128  # shells report the end by a signal as this plus its number


@contextmanager
def long_run(advice: str) -> Iterator[None]:
    """Start quickly. On a signal, stop: files are closed, and `advice` is printed."""
    if "numpy" not in sys.modules:  # the process is the command's own, and the imports are still to come
        os.environ.update(SINGLE_THREADED)  # BLAS then starts no threads that we would only hold idle
        started = threading.Timer(START_SECONDS, start_quickly())
        started.daemon = True
        started.start()
    try:
        with stoppable():
            yield
    except Stopped as stop:
        click.echo(f"fastlm: stopped. {advice}", err=True)
        raise click.exceptions.Exit(SIGNALLED + stop.number) from None


def say_if_unmerged(results: str) -> None:
    """A few edits leave a large file unmerged. And Windows lets none be replaced while R or HDFView has it open."""
    from fastlm.batch.store.journal import journal_path

    if (journal := journal_path(Path(results).resolve())).exists():
        line = (
            f"fastlm: {results} is large, or another program has it open, so the new work stays in {journal.name}. "
            f"Before you copy the file alone, or read it with another program, run: fastlm merge {quote(results)}"
        )
        click.echo(one_line(line), err=True)
