"""`fastlm report`."""

from typing import Any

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
@click.option("--scan", metavar="ID", help="Make this scan's own page, with its measures, to print.")
@click.option("--subjects", metavar="SHEET", help="With --scan: a CSV or Excel sheet with its age and sex.")
@click.option("--norms", metavar="FILE", help="With --scan: add z, from `fastlm norms` or the 3D Facial Norms table.")
@click.option("--measures", metavar="FILE", help="With --scan: a TOML file of your own measures.")
@click.option("--units", metavar="UNIT", help="With --scan: its unit, if it was detected without --units.")
@overwrite_option
@parallel_options
def command(
    results: str,
    output: str,
    color: bool,
    root: str | None,
    scan: str | None,
    subjects: str | None,
    norms: str | None,
    measures: str | None,
    units: str | None,
    overwrite: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Make a page for checking the results by eye.

    It shows every scan with its landmarks, the worst first, and opens from disk with no network.
    """
    personal: dict[str, Any] = {"subjects": subjects, "norms": norms, "measures": measures, "units": units}
    if scan is not None:
        _one_scan(results, scan, output, color=color, root=root, overwrite=overwrite, **personal)
        return
    if given := [name for name, value in personal.items() if value is not None]:
        raise click.UsageError(f"--{given[0]} is for one scan's page; add --scan ID")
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


def _one_scan(results: str, scan: str, output: str, **options: Any) -> None:
    with long_run("Nothing was written."):
        from fastlm.batch.store import open_results
        from fastlm.report import write_person

        with open_results(results) as stored:
            warnings = write_person(stored, scan, output, **options)
    for line in (f"{output}: open it in a browser, and print it for a PDF", *warnings):
        click.echo(one_line(line))
