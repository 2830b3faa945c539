"""Progress on standard error: a bar on a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any, Self, TypeVar

import click

from fastlm.cli.stopping import stop_if_asked

Item = TypeVar("Item")
LOG_SECONDS = 10.0  # between the lines of a log


class Progress:
    """Call it with (done, total) as work goes on. Use it in a `with` block."""

    def __init__(self, label: str, unit: str = "scans") -> None:
        self._label, self._unit = label, unit
        self._bar: Any = None
        self._first: tuple[int, float] | None = None
        self._logged = time.monotonic()
        self._said_compiling = False

    def __call__(self, done: int, total: int) -> None:
        stop_if_asked()
        now = time.monotonic()
        # The rate counts from the first item done, so that starting and compiling do not skew it.
        if self._first is None and done:
            self._first = done, now
        pace = ""
        if self._first and done > self._first[0] and now > self._first[1]:
            rate = (done - self._first[0]) / (now - self._first[1])
            pace = f", {rate:.1f} {self._unit}/s, {timedelta(seconds=round((total - done) / rate))} left"
        text = f"{done:,} of {total:,}{pace}"
        if sys.stderr.isatty() and total > 1:
            self._bar = self._bar or _start_bar(self._label)
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, text=text)
        elif now - self._logged >= LOG_SECONDS and 0 < done < total:
            self._logged = now
            self.say(f"{self._label}: {text}")

    def track(self, items: Iterable[Item], total: int) -> Iterator[Item]:
        """Pass the items on, and count each."""
        self(0, total)
        for done, item in enumerate(items, 1):
            yield item
            self(done, total)

    def say(self, line: str) -> None:
        """Print a line above the bar."""
        if self._bar:
            self._bar.console.out(one_line(line), highlight=False)
        else:
            click.echo(one_line(line), err=True)

    def compiling(self) -> None:
        """The `on_compile` of `Workers`."""
        if not self._said_compiling:
            self._said_compiling = True
            self.say("Compiling for this machine, which takes up to half a minute. Later runs skip this.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()


def one_line(text: str) -> str:
    """Text with its line breaks and terminal codes spelled out, as a file's name may hold them."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _start_bar(label: str) -> Any:
    from rich import console, progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[text]}", markup=False),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )
    bar.add_task(label, text="")
    bar.start()
    return bar
