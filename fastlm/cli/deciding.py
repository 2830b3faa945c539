"""What `accept` and `exclude` share."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from fastlm.cli.progress import one_line
from fastlm.cli.running import say_if_unmerged

if TYPE_CHECKING:
    from fastlm.core.result import Decision


def decision_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option("--undo", is_flag=True, help="Withdraw the decision, with its note."),
        click.option("--by", metavar="NAME", help="Who decided.  [default: your login name]"),
        click.option("--note", metavar="TEXT", default="", help="Why; it is stored with the decision."),
        click.argument("ids", metavar="ID...", nargs=-1, required=True),
        click.argument("results", metavar="RESULTS.h5"),
    ):
        command = option(command)
    return command


def say_decided(results: str, ids: Sequence[str], replaced: Mapping[str, "Decision"], verdict: str, undo: bool) -> None:
    scans = ids[0] if len({*ids}) == 1 else f"{len({*ids}):,} scans"
    click.echo(one_line(f"{results}: {'no longer ' * undo}{verdict}: {scans}"))
    for scan_id, old in replaced.items():
        if old.verdict != verdict:
            click.echo(one_line(f"  {scan_id} had been {old.verdict}{f': {old.note}' if old.note else ''}"))
    say_if_unmerged(results)
