"""The `fastlm` command. Each module of `commands` holds one subcommand, named `command`."""

import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

from fastlm.cli import commands
from fastlm.core.errors import ArgumentError, FastlmError
from fastlm.core.shell import expand_wildcards
from fastlm.core.version import __version__


class Commands(click.Group):
    """Imports only the subcommand that runs, and turns fastlm's errors into one line."""

    def main(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> Any:
        if args is None:  # the process is the command's own
            _print_any_name()
            # Click's own expansion would take scan[1].ply for scan1.ply.
            args = expand_wildcards(sys.argv[1:]) if sys.platform == "win32" else None
        return super().main(args, *more, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command = import_module(f"{commands.__name__}.{cmd_name}").command
        command.name = cmd_name  # Click would call each one "command", as in the manual and in shell completion
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FastlmError as error:
            click.echo(f"fastlm: {error}", err=True)
            ctx.exit(2 if isinstance(error, ArgumentError) else 1)


def _print_any_name() -> None:
    """Redirected output on Windows is in a code page that lacks most letters. No name may end a finished run."""
    encoding = "utf-8" if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Put anatomical landmarks and dense corresponding points on 3D face scans."""
