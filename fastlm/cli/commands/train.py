"""`fastlm train`."""

import click

from fastlm.cli.options import names_option, overwrite_option, parallel_options, units_option
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run
from fastlm.core.shell import quote

FEW_PEOPLE = 50  # below this, the patches' modes hold nearly all of each face's


@click.command()
@click.argument("scans", metavar="SCAN|DIR...", nargs=-1, required=True)
@click.option("--labels", metavar="DIR|FILE", required=True, multiple=True, help="Landmark files, named after scans.")
@names_option
@click.option("-o", "--output", metavar="FILE", required=True, help="The model file to write.")
@click.option("--base", metavar="FILE", help="The model to start from.  [default: the shipped model]")
@click.option("--occlusions", metavar="CSV", help="A table of scans and their occlusion classes, to learn those too.")
@units_option
@overwrite_option
@parallel_options
def command(
    scans: tuple[str, ...],
    labels: tuple[str, ...],
    names: str | None,
    output: str,
    base: str | None,
    occlusions: str | None,
    units: str | None,
    overwrite: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Train a model to place landmarks as your raters do.

    Prints each landmark's cross-validated error, and points out labels that look wrong.
    """
    with long_run("No model was written."), Progress("Training") as progress:
        import numpy as np

        from fastlm.core.writing.outputs import Outputs
        from fastlm.evaluation.tables import aligned, confusion_table, summary
        from fastlm.model.model import SHIPPED
        from fastlm.training.gathering import gather
        from fastlm.training.train import train

        gathered = gather(scans, labels, occlusions, names)
        outputs = Outputs("train", sources=[base, *gathered.files], inputs=[SHIPPED], overwrite=overwrite)
        outputs.check(output)
        training = train(
            gathered,
            base=base,
            units=units,
            jobs=jobs,
            executor=scheduler,
            progress=progress,
            on_compile=progress.compiling,
        )
        with outputs.writing(output) as temporary:
            training.model.save(temporary)
    protocol, tables = training.model.landmark_set().names, list(training.errors.values())
    rows = [["landmark", *(f"{method} {title}" for method in training.errors for title in ("n", "mean", "SD"))]]
    for name, *errors in [*zip(protocol, *(table.T for table in tables), strict=True), ("all", *tables)]:
        rows.append([name, *(cell for one in errors for cell in summary(one))])
    lines = ["Too few scans have these labels to hold any out, so the error is not known."]
    if np.isfinite(training.errors["auto"]).any():
        lines = ["Cross-validated distance from the labels, in mm. It includes the raters' own error.", *aligned(rows)]
    if training.classes:
        lines += ["", "Cross-validated occlusion classes:", *confusion_table(*training.classes)]
    for problem in training.problems:
        click.echo(f"fastlm: {one_line(problem)}", err=True)
    lines += ["", f"{output}: {len(protocol)} landmarks, learned from {training.scans:,} scans"]
    if training.scans < FEW_PEOPLE:
        lines.append("A model of so few people can reveal parts of their faces; guard it as you do the scans.")
    for line in (*lines, f"Next: fastlm detect SCANS --model {quote(output)} -o results.h5"):
        click.echo(one_line(line))
    if training.failed:
        raise click.exceptions.Exit(1)
