"""`fastlm demo`."""

from pathlib import Path

import click

from fastlm.cli.progress import Progress, one_line
from fastlm.core.errors import ArgumentError

SEEDS = range(3)
MARK = ".fastlm-demo"  # in a folder that the demo made, and so may write to again


@click.command()
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    default="fastlm-demo",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
)
def command(output: Path) -> None:
    """Simulate a few scans, landmark them, and show where the outputs are."""
    import fastlm
    from fastlm.batch.pictures import draw_pictures
    from fastlm.core.writing.outputs import Outputs
    from fastlm.parallel.workers import Workers
    from fastlm.simulation.writing import write_simulated

    if output.exists() and any(output.iterdir()) and not (output / MARK).exists():
        raise ArgumentError(f"{output}: it holds other files; give the demo a new folder")
    Outputs("demo").write(output / MARK, b"")
    table = output / "landmarks.csv"
    Outputs("export", overwrite=None).check(table)
    results = output / "results.h5"
    with Progress("Demo") as progress:
        with Workers(1, None, progress.compiling) as workers:
            list(write_simulated(output, SEEDS, (1.5, None), workers))
        summary = fastlm.detect_many(output / "scans", results, jobs=1, on_compile=progress.compiling)
    fastlm.export_results(results, table)
    faults = draw_pictures(results, (*summary.ok, *summary.review), output / "pictures", jobs=1)
    lines = [
        f"Simulated {len(SEEDS)} scans: {len(summary.ok)} ok, {len(summary.review)} to review",
        f"  scans      {output / 'scans'}",
        f"  results    {results}",
        f"  landmarks  {table}",
        f"  pictures   {output / 'pictures'}",
        *summary.failures.values(),
        *faults,
        "Next: fastlm detect YOUR_SCANS -o results.h5",
    ]
    for line in lines:
        click.echo(one_line(line))
    if summary.failures or faults:
        raise click.exceptions.Exit(1)
