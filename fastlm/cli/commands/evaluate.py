"""`fastlm evaluate`."""

from pathlib import Path

import click

from fastlm.cli.options import measures_option, names_option, only_ok_option, overwrite_option
from fastlm.cli.progress import one_line

PLOTS = "bland_altman.pdf"


@click.command()
@click.argument("results", metavar="RESULTS.h5")
@click.option("--labels", metavar="DIR|FILE", multiple=True, help="Landmark files, named after scans.")
@click.option(
    "--rater", "raters", metavar="DIR|FILE", multiple=True, help="One rater's labels. Give it for each rater."
)
@names_option
@click.option("--groups", metavar="CSV", help="A table of each scan's expression, occlusion class or other group.")
@click.option("--plot", metavar="FILE.png", help="Draw the cumulative error there, by landmark or by group.")
@click.option("-o", "--output", metavar="FILE.csv", help="Write each label's error there.")
@click.option("--tables", metavar="DIR", help="Write a validation paper's tables and Bland-Altman plots there.")
@measures_option
@only_ok_option
@overwrite_option
def command(
    results: str,
    labels: tuple[str, ...],
    raters: tuple[str, ...],
    names: str | None,
    groups: str | None,
    plot: str | None,
    output: str | None,
    tables: str | None,
    measures: str | None,
    only_ok: bool,
    overwrite: bool,
) -> None:
    """Compare results with manual landmarks.

    Prints each landmark's mean error and its standard deviation, in mm. With --groups it does so for each group too,
    and prints the confusion matrix if the groups are occlusion classes. Then come the bias and ICC along each axis,
    and the limits of agreement of the measures. With several raters, fastlm is set beside each, and against their mean.
    """
    from fastlm.batch.inputs import outputs_from
    from fastlm.batch.store import open_results
    from fastlm.evaluation import evaluate, validate
    from fastlm.evaluation.plot import bland_altman_plot, cumulative_plot
    from fastlm.evaluation.tables import report, split, validation_report, write_errors, write_rows
    from fastlm.picture.plots import figure_bytes

    if bool(labels) == bool(raters):
        raise click.UsageError("give either --labels, or --rater for each of several raters")
    if len({Path(one).resolve() for one in raters}) < len(raters):
        raise click.UsageError("one rater's labels are given twice")
    if plot and not plot.lower().endswith(".png"):
        raise click.UsageError("--plot writes a PNG, so its file must end in .png")
    if output and not output.lower().endswith(".csv"):
        raise click.UsageError("--output writes a CSV table, so its file must end in .csv")
    with open_results(results) as stored:
        stems = [Path(one).resolve().stem for one in raters]
        given: dict[str, tuple[str, ...]] = dict(
            zip(stems if len(set(stems)) == len(stems) else raters, ((one,) for one in raters), strict=True)
        )
        each = {
            who: evaluate(stored, own, groups, names=names, only_ok=only_ok)
            for who, own in (given or {"": labels}).items()
        }
        found = validate(each, measures)
        evaluation, sources = found.evaluation, [groups, *found.evaluation.files]
        outputs = outputs_from(
            stored, "evaluate", sources=sources, inputs=[measures], folder=tables, overwrite=overwrite
        )
    figures: dict[Path, bytes | None] = {}
    rows = {}
    if plot:
        curves = dict(zip(evaluation.names, evaluation.errors.T, strict=True))
        if evaluation.groups:
            curves = split(evaluation, next(iter(evaluation.groups.values())))
        figures[Path(plot)] = image = figure_bytes(cumulative_plot(curves, evaluation.errors))
        outputs.check(plot, content=lambda: image)
    if tables:
        rows = {Path(tables, f"{name}.csv"): getattr(found, name) for name in ("landmarks", "measures", "raters")}
        for path in (*rows, Path(tables, PLOTS)):
            outputs.check(path)
        figures[Path(tables, PLOTS)] = figure_bytes(bland_altman_plot(found.values), "pdf") if found.values else None
    if output:
        with outputs.writing(output) as temporary:
            write_errors(evaluation, temporary)
    # What an earlier run wrote, and this one has nothing for, would pass for this one's.
    for path, own in rows.items():
        if own:
            with outputs.writing(path) as temporary:
                write_rows(own, temporary)
        else:
            outputs.delete(path)
    for path, content in figures.items():
        if content:
            outputs.write(path, content)
        else:
            outputs.delete(path)
    for line in (*report(evaluation), *validation_report(found)):
        click.echo(one_line(line))
    failed = [f"{scan_id}: it has labels, but no result" for scan_id in evaluation.failed]
    for line in (*evaluation.notes, *failed, *evaluation.problems):
        click.echo(f"fastlm: {one_line(line)}", err=True)
    if evaluation.problems or failed:
        raise click.exceptions.Exit(1)
