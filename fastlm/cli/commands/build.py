"""`fastlm build`."""

from pathlib import Path
from typing import Any

import click

from fastlm.cli.options import overwrite_option, parallel_options
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run
from fastlm.core.shell import quote

FEW_PEOPLE = 50  # below this, the modes hold nearly all of each face


@click.command()
@click.argument("scans", metavar="SCAN|DIR...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", required=True, help="The model file to write.")
@click.option("--results", metavar="FILE", help="For the scans' own correspondences.  [default: OUTPUT.results.h5]")
@click.option("--crop", metavar="MM", type=float, help="Model this radius about the nose tip.  [default: ear to ear]")
@click.option("--seeds", metavar="N", type=int, help="Points that crowd on curved ground.  [default: 4500]")
@click.option("--samples", metavar="N", type=int, help="Further points, spread evenly.  [default: 2500]")
@click.option("--rounds", metavar="N", type=int, help="Rounds of refinement towards the mean.  [default: 3]")
@overwrite_option
@parallel_options
def command(scans: tuple[str, ...], output: str, results: str | None, scheduler: str | None, **options: Any) -> None:
    """Build a model of your own population from scans with no labels."""
    results = results or f"{output.removesuffix(Path(output).suffix)}.results.h5"
    given = {name: value for name, value in options.items() if value is not None}
    with long_run("Run the same command to start again."), Progress("Building", "steps") as progress:
        from fastlm.batch.store import open_results
        from fastlm.training.building.build import build_model

        model = build_model(
            scans,
            output,
            results=results,
            executor=scheduler,
            progress=progress,
            on_failure=lambda reason: progress.say(f"fastlm: left out: {reason}"),
            on_compile=progress.compiling,
            **given,
        )
    with open_results(results) as stored:
        used, left_out = len(stored), len(stored.failures)
    sizes = f"{len(model.template.vertices):,} points, {len(model.shape.modes)} modes"
    count = len(model.landmark_set().names)
    lines = [
        f"{output}: {sizes} and {count} landmarks, from {used:,} scans ({left_out:,} left out)",
        f"{results}: each scan's own correspondences, which identify people",
        *(["A model of so few people can reveal their faces; guard it as you do the scans."] * (used < FEW_PEOPLE)),
        f"Next: fastlm detect SCANS --model {quote(output)} -o results.h5",
    ]
    for line in lines:
        click.echo(one_line(line))
    if left_out:
        raise click.exceptions.Exit(1)
