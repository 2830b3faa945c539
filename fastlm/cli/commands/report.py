"""`fastlm report`."""

import click

from fastlm.cli.options import overwrite_option, parallel_options
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run


@click.command()
@click.argument("results", metavar="RESULTS.h5")
@click.option("-o", "--output", metavar="FILE", required=True, help="The HTML file to write.")
@click.option("--color", is_flag=True, help="Show textures and vertex colours, which takes several times as long.")
@click.option(
    "--root",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    help="Where the scans are, if they have moved.",
)
@overwrite_option
@parallel_options
def command(
    results: str, output: str, color: bool, root: str | None, overwrite: bool, jobs: int | None, scheduler: str | None
) -> None:
    """Make a page for checking the results by eye.

    It shows every scan with its landmarks, the worst first, and opens from disk with no network.
    """
    with long_run("Run the same command to go on."):
        from fastlm.batch.store import open_results
        from fastlm.report import write_report

        with open_results(results) as stored, Progress("Drawing") as progress:
            report = write_report(
                stored,
                output,
                color=color,
                root=root,
                overwrite=overwrite,
                jobs=jobs,
                executor=scheduler,
                progress=progress,
                on_compile=progress.compiling,
            )
    counts = report.statuses
    excluded = f", {counts['excluded']:,} excluded" if counts["excluded"] else ""
    lines = [f"{output}: {counts['ok']:,} ok, {counts['review']:,} to review, {counts['failed']:,} failed{excluded}"]
    if report.pictures:
        lines.append(f"Its pictures are in {report.pictures}, which must stay beside it.")
    if report.stand_ins:
        lines.append(f"{len(report.stand_ins):,} are shown without their scans; if those have moved, give --root.")
        lines.append(f"  {next(iter(report.stand_ins.values()))}")
    for line in lines:
        click.echo(one_line(line))
