"""`fastlm exclude`."""

import click

from fastlm.cli.deciding import decision_options, say_decided


@click.command()
@decision_options
def command(results: str, ids: tuple[str, ...], note: str, by: str | None, undo: bool) -> None:
    """Leave scans out of every table, export and alignment.

    Their results stay in the file, and the report lists them apart. To erase a scan, use remove.
    """
    from fastlm.batch.deciding import exclude

    say_decided(results, ids, exclude(results, ids, note=note, by=by, undo=undo), "excluded", undo)
