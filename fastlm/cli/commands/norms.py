"""`fastlm norms`."""

import click

from fastlm.cli.options import late_units_option, measures_option, overwrite_option, parallel_options
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run
from fastlm.core.errors import ArgumentError


@click.command()
@click.argument("results", metavar="CONTROLS.h5")
@click.option("--subjects", metavar="SHEET", required=True, help="A CSV or Excel sheet with each scan's age and sex.")
@click.option("-o", "--output", metavar="NORMS.h5", required=True, help="The file to write.")
@click.option("--population", metavar="TEXT", help="Who the controls are. It is given with every z.")
@click.option("--where", metavar="COLUMN=VALUE", help="Only these rows are controls, as in group=control.")
@click.option("--person", metavar="COLUMN", help="The column that tells whose each scan is, or none.")
@measures_option
@late_units_option
@overwrite_option
@parallel_options
def command(
    results: str,
    subjects: str,
    output: str,
    population: str | None,
    where: str | None,
    person: str | None,
    measures: str | None,
    units: str | None,
    overwrite: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Learn what is usual at each age and sex from your own controls.

    Scans that are excluded or to review are left out. Give the file to `measure` or `report` as --norms.
    """
    if where is not None and "=" not in where:
        raise click.UsageError("--where takes a column and its value, as in group=control")
    with long_run("Nothing was written."):
        from fastlm.batch.choosing import left_out_lines
        from fastlm.batch.inputs import outputs_from
        from fastlm.batch.store import open_results
        from fastlm.cohort.norms import learn_norms, save_norms
        from fastlm.formats.subjects import read_subjects

        with open_results(results) as stored, Progress("Measuring") as progress:
            outputs = outputs_from(stored, "norms", sources=[subjects], inputs=[measures], overwrite=overwrite)
            outputs.check(output)
            if not output.lower().endswith((".h5", ".hdf5")):
                raise ArgumentError(f"{output}: norms are written as HDF5, so the name must end in .h5")
            sheet, ids = read_subjects(subjects, [*stored, *stored.failures]), list(stored)
            if where:
                column, _, value = (part.strip() for part in where.partition("="))
                cells = zip(ids, sheet.texts(column, ids), strict=True)
                if not (ids := [one for one, cell in cells if cell and cell.casefold() == value.casefold()]):
                    raise ArgumentError(f"{subjects}: no scan has {value!r} in the column {column}")
            norms = learn_norms(
                stored,
                sheet,
                ids,
                population=population,
                person=person,
                measures=measures,
                units=units,
                jobs=jobs,
                executor=scheduler,
                progress=progress,
                on_compile=progress.compiling,
            )
            left_out = left_out_lines(stored, only_ok=True)
        with outputs.writing(output) as temporary:
            save_norms(norms, temporary)
    for line in (f"{output}: {norms.reference}", *left_out, *norms.notes):
        click.echo(one_line(line))
