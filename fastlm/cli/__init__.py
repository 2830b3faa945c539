"""The `fastlm` command. Each module of `commands` holds one subcommand, named `command`."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from fastlm.cli import commands
from fastlm.errors import ArgumentError, FastlmError


class Commands(click.Group):
    """Imports only the subcommand that runs, and turns fastlm's errors into one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{commands.__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FastlmError as error:
            click.echo(f"fastlm: {error}", err=True)
            ctx.exit(2 if isinstance(error, ArgumentError) else 1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fastlm")
def main() -> None:
    """Put anatomical landmarks and dense corresponding points on 3D face scans."""
