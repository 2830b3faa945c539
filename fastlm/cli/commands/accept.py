"""`fastlm accept`."""

import click

from fastlm.cli.deciding import decision_options, say_decided


@click.command()
@decision_options
def command(results: str, ids: tuple[str, ...], note: str, by: str | None, undo: bool) -> None:
    """Record that scans were checked, and are right.

    Their status becomes ok. A scan asks for review again if its surface changes, or if a new fit raises a new doubt.
    """
    from fastlm.batch.deciding import accept

    say_decided(results, ids, accept(results, ids, note=note, by=by, undo=undo), "accepted", undo)
