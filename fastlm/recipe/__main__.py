"""The recipe's command."""

import tempfile
import time
from pathlib import Path

import click

from fastlm.core.errors import FastlmError
from fastlm.parallel.workers import Workers
from fastlm.recipe.population import Population
from fastlm.recipe.stages import run_recipe


@click.command()
@click.option(
    "--ict",
    required=True,
    type=click.Path(exists=True, path_type=Path),
    help="ict_facekit.npz, or a clone of ICT-FaceKit.",
)
@click.option("--anny", type=Path, help="anny_head.npz, or `package` for the installed one. It gives the children.")
@click.option("--norms", type=click.Path(exists=True, path_type=Path), help="The 3D Facial Norms, to reshape heads by.")
@click.option("--only", type=click.Choice(["ict", "anny"]), help="Train on this population alone.")
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file to write."
)
@click.option(
    "--effort", default=1.0, type=click.FloatRange(min=0, min_open=True), help="Scales the numbers of scans and steps."
)
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep each stage here, and resume from it. Takes 8 GB.",
)
@click.option("-j", "--jobs", type=click.IntRange(min=1), help="Processes to run.  [default: one a core]")
def main(
    ict: Path,
    anny: Path | None,
    norms: Path | None,
    only: str | None,
    output: Path,
    effort: float,
    work: Path | None,
    jobs: int | None,
) -> None:
    """Train the shipped model from simulated scans."""
    if only == "anny" and anny is None:
        raise click.UsageError("--only anny needs --anny")
    start = time.monotonic()

    def say(stage: str) -> None:
        click.echo(f"{(time.monotonic() - start) / 60:5.1f} min  {stage}", err=True)

    try:
        population = Population.read(ict, anny, norms)
        with tempfile.TemporaryDirectory() as scratch, Workers(jobs) as workers:
            (work or Path(scratch)).mkdir(parents=True, exist_ok=True)
            run_recipe(population.only(only) if only else population, work or Path(scratch), effort, workers, say).save(
                output
            )
    except FastlmError as error:
        raise click.ClickException(str(error)) from error
    say(f"wrote {output}")


if __name__ == "__main__":
    main()
