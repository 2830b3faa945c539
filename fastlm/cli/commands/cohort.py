"""`fastlm cohort`."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from fastlm.cli.options import late_units_option, only_ok_option, overwrite_option
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run

if TYPE_CHECKING:
    from fastlm.cohort import Cohort, Effects

LISTED = 10  # outliers that are named


@click.command()
@click.argument("results", metavar="RESULTS.h5")
@click.option(
    "-o", "--output", metavar="DIR", required=True, type=click.Path(file_okay=False), help="The folder to fill."
)
@click.option("--subjects", "sheet", metavar="SHEET", help="A CSV or Excel sheet with a row for each scan.")
@click.option("--formula", help='A model of shape in the sheet\'s columns, such as "age + sex * group".')
@click.option(
    "--person", metavar="COLUMN|none", help="Tells whose each scan is.  [default: a usual title, or likeness]"
)
@click.option("--permutations", type=click.IntRange(1, 1_000_000), metavar="N", help="For each test.  [default: 999]")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Of the permutations.  [default: 0]")
@click.option("--scaling/--no-scaling", default=True, help="Bring the faces to one size.  [default: yes]")
@click.option("--landmarks", is_flag=True, help="Align, decompose and test the landmarks, and not the dense points.")
@only_ok_option
@click.option("--components", type=click.IntRange(0, 500), default=20, show_default=True, help="How many to keep.")
@click.option("--drawn", type=click.IntRange(0, 500), default=10, show_default=True, help="How many of them to draw.")
@late_units_option
@click.option("--page/--no-page", default=True, help="Write index.html and its figures.  [default: yes]")
@click.option("--maps/--no-maps", default=True, help="Write each face's asymmetry as a coloured mesh.  [default: yes]")
@click.option(
    "--limit",
    metavar="MM",
    type=click.FloatRange(0, min_open=True),
    help="The asymmetry at which colours are full.  [default: 4]",
)
@overwrite_option
def command(
    results: str, output: str, sheet: str | None, formula: str | None, only_ok: bool, overwrite: bool, **given: Any
) -> None:
    """Align the faces, and compare them.

    Writes the mean face, each face's size, principal components, distance from the mean and asymmetry, and a page of
    figures. With --subjects and --formula, it also tests how shape depends on the sheet's columns, and maps where.
    """

    def options(*names: str) -> dict[str, Any]:
        return {name: given[name] for name in names if given[name] is not None}

    testing, aligning = options("person", "permutations", "seed"), options("scaling", "units")
    aligning["dense"] = not given["landmarks"]
    if formula is not None and sheet is None:
        raise click.UsageError("--formula names the columns of a sheet, so add --subjects")
    if formula is None and testing:
        raise click.UsageError(f"--{next(iter(testing))} is for the tests, so add --formula")
    with long_run("The folder may be incomplete; run the same command again."):
        from fastlm.batch.choosing import choose_scans, left_out_lines
        from fastlm.batch.store import open_results
        from fastlm.cohort import fit_effects, study
        from fastlm.cohort.page import PAGE
        from fastlm.cohort.writing import FACES, check_folder, write_cohort
        from fastlm.formats.subjects import read_subjects

        with open_results(results) as stored:
            check_folder(stored, output, overwrite, sheet)
            ids, notes = choose_scans(stored, only_ok=only_ok), left_out_lines(stored, only_ok=only_ok)
            subjects = None if sheet is None else read_subjects(sheet, stored)
            effects = None
            if subjects and formula is not None:
                with Progress("Testing", "permutations") as progress:
                    effects = fit_effects(stored, subjects, formula, ids, progress=progress, **aligning, **testing)
                notes += [*subjects.notes(filter(subjects.find, effects.variables)), *effects.notes]
            elif subjects:
                notes += subjects.notes()
            with Progress("Comparing") as progress:
                cohort = study(stored, ids, components=given["components"], progress=progress, **aligning)
            notes = [*_remarks(cohort), *notes]
            writing: dict[str, Any] = options("page", "drawn", "maps", "limit")
            writing |= {"subjects": subjects, "effects": effects}
            with Progress("Writing") as progress:
                write_cohort(cohort, stored, output, notes=notes, overwrite=overwrite, progress=progress, **writing)
    counts = f"{len(cohort.ids):,} faces, {len(cohort.components.variances)} components"
    lines = [f"{output}: {counts}; the table is {FACES}" + f", and the page {PAGE}" * given["page"]]
    if outliers := [scan_id for scan_id, far in zip(cohort.ids, cohort.outliers, strict=True) if far]:
        more = f" and {len(outliers) - LISTED:,} more" if len(outliers) > LISTED else ""
        lines.append(f"Far from the mean: {', '.join(outliers[:LISTED])}{more}")
    for line in (*lines, *notes, *(_findings(effects) if effects else ())):
        click.echo(one_line(line))


def _remarks(cohort: "Cohort") -> list[str]:
    import numpy as np

    causes = Counter(cohort.left_out.values()).most_common(LISTED)
    lines = [f"{count:,} left out because {why}" for why, count in causes]
    if doubtful := int(np.isnan(cohort.sizes).sum()):
        lines.append(f"{doubtful:,} have no size or asymmetry, because their scale is in doubt; state it with --units.")
    if one_sided := int(np.isnan(cohort.asymmetry).sum()) - doubtful:
        lines.append(f"{one_sided:,} have no asymmetry, because too little is seen on both sides.")
    if review := cohort.statuses.count("review"):
        lines.append(f"{review:,} of them are to review; --only-ok leaves those out.")
    return lines


def _findings(effects: "Effects") -> list[str]:
    return [
        f"{one.term}: {one.r2:.1%} of the variance, F({one.df}, {one.residual_df}) = {one.f:.2f},"
        f" p = {one.p:.3g}, p_local = {one.p_local:.3g}"
        for one in effects.terms
    ]
