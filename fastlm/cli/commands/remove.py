"""`fastlm remove`."""

import os

import click

from fastlm.cli.progress import one_line


@click.command()
@click.argument("results", metavar="RESULTS.h5")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
def command(results: str, ids: tuple[str, ...]) -> None:
    """Erase scans from a results file.

    The file is written anew without their points, corrections, names and hashes.
    """
    from fastlm.batch.store.removing import remove_scans

    for scan_id, removed in remove_scans(results, ids).items():
        click.echo(one_line(f"Erased {scan_id} from {results}."))
        if removed.twins:
            click.echo(one_line(f"  The same scan is still there as {', '.join(removed.twins)}."))
        if os.path.lexists(removed.path):
            click.echo(one_line(f"  {removed.path} still exists, and a run over its folder would add it again."))
    click.echo("Exports, pictures, reports and backups are not changed.")
