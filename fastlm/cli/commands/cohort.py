"""`fastlm cohort`."""

from collections import Counter

import click

from fastlm.cli.options import only_ok_option, overwrite_option
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run

LISTED = 10  # outliers that are named


@click.command()
@click.argument("results", metavar="RESULTS.h5")
@click.option(
    "-o", "--output", metavar="DIR", required=True, type=click.Path(file_okay=False), help="The folder to fill."
)
@click.option("--scaling/--no-scaling", default=True, help="Bring the faces to one size.  [default: yes]")
@click.option("--landmarks", is_flag=True, help="Align and decompose the landmarks, and not the dense points.")
@only_ok_option
@click.option("--components", type=click.IntRange(0, 500), default=20, show_default=True, help="How many to keep.")
@click.option("--units", metavar="UNIT", help="mm, cm, m, in, or mm per unit, for scans detected without --units.")
@click.option("--maps/--no-maps", default=True, help="Write each face's asymmetry as a coloured mesh.  [default: yes]")
@click.option(
    "--limit",
    metavar="MM",
    type=click.FloatRange(0, min_open=True),
    help="The asymmetry at which colours are full.  [default: 4]",
)
@overwrite_option
def command(
    results: str,
    output: str,
    scaling: bool,
    landmarks: bool,
    only_ok: bool,
    components: int,
    units: str | None,
    maps: bool,
    limit: float | None,
    overwrite: bool,
) -> None:
    """Align the faces, and compare them.

    Writes the mean face, and each face's size, principal components, distance from the mean and asymmetry.
    """
    with long_run("The folder may be incomplete; run the same command again."):
        import numpy as np

        from fastlm.batch.choosing import choose_scans, left_out_lines
        from fastlm.batch.store import open_results
        from fastlm.cohort import study
        from fastlm.cohort.writing import COLOUR_LIMIT, FACES, check_folder, write_cohort

        with open_results(results) as stored:
            check_folder(stored, output, overwrite)
            ids, left_out = choose_scans(stored, only_ok=only_ok), left_out_lines(stored, only_ok=only_ok)
            with Progress("Comparing") as progress:
                cohort = study(
                    stored,
                    ids,
                    dense=not landmarks,
                    scaling=scaling,
                    units=units,
                    components=components,
                    progress=progress,
                )
            with Progress("Writing") as progress:
                limit = limit or COLOUR_LIMIT
                write_cohort(cohort, stored, output, maps=maps, limit=limit, overwrite=overwrite, progress=progress)
    outliers = [scan_id for scan_id, far in zip(cohort.ids, cohort.outliers, strict=True) if far]
    lines = [
        f"{output}: {len(cohort.ids):,} faces, {len(cohort.components.variances)} components; the table is {FACES}"
    ]
    if outliers:
        more = f" and {len(outliers) - LISTED:,} more" if len(outliers) > LISTED else ""
        lines.append(f"Far from the mean: {', '.join(outliers[:LISTED])}{more}")
    lines += [
        f"{count:,} left out because {why}" for why, count in Counter(cohort.left_out.values()).most_common(LISTED)
    ]
    if doubtful := int(np.isnan(cohort.sizes).sum()):
        lines.append(f"{doubtful:,} have no size or asymmetry, because their scale is in doubt; state it with --units.")
    if one_sided := int(np.isnan(cohort.asymmetry).sum()) - doubtful:
        lines.append(f"{one_sided:,} have no asymmetry, because too little is seen on both sides.")
    if review := cohort.statuses.count("review"):
        lines.append(f"{review:,} of them are to review; --only-ok leaves those out.")
    for line in (*lines, *left_out):
        click.echo(one_line(line))
