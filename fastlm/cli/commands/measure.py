"""`fastlm measure`."""

from collections import Counter

import click

from fastlm.cli.options import overwrite_option, parallel_options
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run
from fastlm.core.errors import ArgumentError

LISTED = 3  # the commonest reasons for an empty value


@click.command()
@click.argument("results", metavar="RESULTS.h5")
@click.option("-o", "--output", metavar="FILE", required=True, help="The CSV file to write.")
@click.option("--measures", metavar="FILE", help="A TOML file of your own measures.")
@click.option("--standard/--no-standard", default=True, help="Take Farkas's measures too.  [default: yes]")
@click.option("--units", metavar="UNIT", help="mm, cm, m, in, or mm per unit, for scans detected without --units.")
@click.option("--wide", is_flag=True, help="One row for each scan, and not for each scan and measure.")
@overwrite_option
@parallel_options
def command(
    results: str,
    output: str,
    measures: str | None,
    standard: bool,
    units: str | None,
    wide: bool,
    overwrite: bool,
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Measure distances, angles and indices.

    Each has an uncertainty. One that rests on an unseen landmark, or on a doubtful scale, is left empty, with the
    reason.
    """
    with long_run("Nothing was written."):
        from fastlm.batch.inputs import outputs_from
        from fastlm.batch.store import open_results
        from fastlm.measuring import measure

        with open_results(results) as stored, Progress("Measuring") as progress:
            outputs = outputs_from(stored, "measure", inputs=[measures], overwrite=overwrite)
            outputs.check(output, opening=b"scan,status," if wide else b"scan,measure,value,uncertainty,")
            if not output.lower().endswith(".csv"):
                raise ArgumentError(f"{output}: the table is written as CSV, so its name must end in .csv")
            table = measure(
                stored,
                measures,
                standard=standard,
                units=units,
                jobs=jobs,
                executor=scheduler,
                progress=progress,
                on_compile=progress.compiling,
            )
            failed = len(stored.failures)
        with outputs.writing(output) as temporary:
            table.write(temporary, wide=wide)
    reasons = Counter(table.reasons[table.reasons != ""].tolist())
    lines = [f"{output}: {len(table.measures)} measures on {len(table.ids):,} scans; {reasons.total():,} values empty"]
    lines += [f"  {count:,} because {reason}" for reason, count in reasons.most_common(LISTED)]
    if review := table.statuses.count("review"):
        lines.append(f"{review:,} of these scans are to review; see the column `status`.")
    if failed:
        lines.append(f"{failed:,} failed scans have no rows.")
    for line in lines:
        click.echo(one_line(line))
