"""`fastlm measure`."""

from collections import Counter

import click

from fastlm.cli.options import late_units_option, measures_option, only_ok_option, overwrite_option, parallel_options
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run
from fastlm.core.errors import ArgumentError

LISTED = 3  # the commonest reasons for an empty value


@click.command()
@click.argument("results", metavar="RESULTS.h5")
@click.option("-o", "--output", metavar="FILE", required=True, help="The CSV file to write.")
@measures_option
@click.option("--standard/--no-standard", default=True, help="Take the standard measures too.  [default: yes]")
@late_units_option
@click.option("--wide", is_flag=True, help="One row for each scan, and not for each scan and measure.")
@click.option("--subjects", metavar="SHEET", help="A CSV or Excel sheet whose columns to add, by scan id.")
@click.option("--norms", metavar="FILE", help="Add z, from `fastlm norms` or the 3D Facial Norms table.")
@only_ok_option
@overwrite_option
@parallel_options
def command(
    results: str,
    output: str,
    measures: str | None,
    standard: bool,
    units: str | None,
    wide: bool,
    subjects: str | None,
    norms: str | None,
    only_ok: bool,
    overwrite: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Measure distances, angles, indices, areas and asymmetry.

    Each has an uncertainty. One that rests on an unseen landmark, or on a doubtful scale, is left empty, with the
    reason.
    """
    if norms and not subjects:
        raise click.UsageError("--norms needs --subjects, a sheet with each scan's age and sex")
    with long_run("Nothing was written."):
        from fastlm.batch.choosing import left_out_lines
        from fastlm.batch.inputs import outputs_from
        from fastlm.batch.store import open_results
        from fastlm.formats.subjects import read_subjects
        from fastlm.measuring import measure

        with open_results(results) as stored, Progress("Measuring") as progress:
            outputs = outputs_from(stored, "measure", sources=[subjects, norms], inputs=[measures], overwrite=overwrite)
            outputs.check(output, opening=b"scan,status," if wide else b"scan,measure,value,uncertainty,")
            if not output.lower().endswith(".csv"):
                raise ArgumentError(f"{output}: the table is written as CSV, so its name must end in .csv")
            sheet = read_subjects(subjects, [*stored, *stored.failures]) if subjects else None
            reference = None
            if norms and sheet:
                from fastlm.cohort.norms import load_norms
                from fastlm.cohort.norms.ages import ages_and_sexes

                reference = load_norms(norms)
                ages_and_sexes(sheet, list(stored))  # a fault in the sheet shows before the work
            table = measure(
                stored,
                measures,
                standard=standard,
                units=units,
                only_ok=only_ok,
                jobs=jobs,
                executor=scheduler,
                progress=progress,
                on_compile=progress.compiling,
            )
            failed, left_out = len(stored.failures), left_out_lines(stored, only_ok=only_ok)
        scores = reference.score(table, sheet) if reference and sheet else None
        with outputs.writing(output) as temporary:
            table.write(temporary, wide=wide, scores=scores, subjects=sheet)
    reasons = Counter(table.reasons[table.reasons != ""].tolist())
    lines = [f"{output}: {len(table.measures)} measures on {len(table.ids):,} scans; {reasons.total():,} values empty"]
    lines += [f"  {count:,} because {reason}" for reason, count in reasons.most_common(LISTED)]
    if scores:
        reasons = Counter(scores.reasons[table.reasons == ""].tolist())
        lines.append(f"{reasons.pop('', 0):,} values have a z. Reference: {scores.reference}.")
        lines += [f"  {count:,} have none because {reason}" for reason, count in reasons.most_common(LISTED)]
    if review := table.statuses.count("review"):
        lines.append(f"{review:,} of these scans are to review; see the column `status`.")
    if failed:
        lines.append(f"{failed:,} failed scans have no rows.")
    for line in (*lines, *left_out, *(sheet.notes() if sheet else ())):
        click.echo(one_line(line))
