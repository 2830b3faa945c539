"""`fastlm correct`."""

import click

from fastlm.cli.options import parallel_options
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run, say_if_unmerged


@click.command()
@click.argument("results", metavar="RESULTS.h5")
@click.argument("files", metavar="FILE|DIR...", nargs=-1)
@click.option("--undo", metavar="ID", multiple=True, help="Withdraw this scan's corrections. May be repeated.")
@click.option("--all-mine", is_flag=True, help="A person placed all the points that differ, however many.")
@click.option("--model", metavar="FILE", help="The model of the results, if it has moved.")
@parallel_options
def command(
    results: str,
    files: tuple[str, ...],
    undo: tuple[str, ...],
    all_mine: bool,
    model: str | None,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Bring back landmarks that were moved in another tool.

    Name each file after its scan. The points that were moved are stored as manual, and the scan is refitted
    through them.
    """
    with long_run("Run the same command to go on."), Progress("Refitting") as progress:
        from fastlm.batch.correcting import correct

        corrected = correct(
            results,
            files,
            undo=undo,
            all_mine=all_mine,
            model=model,
            jobs=jobs,
            executor=scheduler,
            progress=progress,
            on_compile=progress.compiling,
        )
    say_if_unmerged(results)
    changed = {scan_id: names for scan_id, names in corrected.moved.items() if names}
    for scan_id, names in changed.items():
        click.echo(one_line(f"{scan_id}: {'undone' if scan_id in undo else 'moved'}: {' '.join(names)}"))
    for fault in corrected.faults:
        click.echo(f"fastlm: {one_line(fault)}", err=True)
    if changed and corrected.warped:
        click.echo("The model of these results is not at hand, so they were warped through the points, not refitted.")
    unchanged = len(corrected.moved) - len(changed)
    click.echo(
        one_line(f"{results}: {len(changed):,} refitted, {unchanged:,} unchanged, {len(corrected.faults):,} not used")
    )
    if corrected.faults:
        raise click.exceptions.Exit(1)
