"""`fastlm simulate`."""

from pathlib import Path

import click

from fastlm.cli.options import parallel_options
from fastlm.cli.progress import Progress, one_line
from fastlm.core.errors import ArgumentError


@click.command()
@click.option("-n", "--count", type=click.IntRange(1, 100_000), default=10, show_default=True, help="How many scans.")
@click.option("-o", "--output", metavar="DIR", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="The first scan's number.")
@click.option("--resolution", metavar="MM", type=click.FloatRange(0.5, 5), help="Between vertices.  [default: varied]")
@click.option("--occlusion", metavar="KIND", help="'hand over eye', 'hand over mouth', glasses, hair, scarf or mask.")
@parallel_options
def command(
    count: int,
    output: Path,
    seed: int,
    resolution: float | None,
    occlusion: str | None,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Write simulated scans to DIR/scans, and their true landmarks to DIR/labels.

    The faces are drawn from the shipped model, so they do not measure its accuracy.
    """
    from fastlm.parallel.workers import Workers, jobs_for
    from fastlm.simulation import OCCLUDERS
    from fastlm.simulation.writing import write_simulated

    if occlusion not in (None, *OCCLUDERS):
        raise ArgumentError(f"the occlusion must be one of {', '.join(OCCLUDERS)}, not {occlusion!r}")
    seeds = range(seed, seed + count)
    with (
        Progress("Simulating") as progress,
        Workers(jobs_for(count, jobs, scheduler), scheduler, progress.compiling) as workers,
    ):
        for _ in progress.track(write_simulated(output, seeds, (resolution, occlusion), workers), count):
            pass
    click.echo(one_line(f"{count:,} scans are in {output / 'scans'}, and their landmarks in {output / 'labels'}"))
