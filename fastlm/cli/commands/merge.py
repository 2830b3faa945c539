"""`fastlm merge`."""

import click

from fastlm.cli.progress import one_line
from fastlm.cli.running import long_run


@click.command()
@click.argument("results", metavar="RESULTS.h5")
@click.option("--journal-lost", is_flag=True, help="Go on without the edits of a journal that is gone.")
def command(results: str, journal_lost: bool) -> None:
    """Write a results file's journal into it.

    A few edits to a large file stay in RESULTS.h5.journal, which only fastlm reads. Merge it before you copy the file
    alone, or read it with another program.
    """
    with long_run("The file and its journal are as they were."):
        from pathlib import Path

        from fastlm.batch.store.journal import journal_path
        from fastlm.batch.store.writer import merge_journal
        from fastlm.core.errors import ResultsError

        merge_journal(results, lost=journal_lost)
        if journal_path(Path(results).resolve()).exists():
            raise ResultsError(f"{results}: another program has it open; close it there and try again")
    click.echo(one_line(f"{results} stands alone."))
