"""`fastlm evaluate`."""

import click

from fastlm.cli.options import names_option, only_ok_option, overwrite_option
from fastlm.cli.progress import one_line


@click.command()
@click.argument("results", metavar="RESULTS.h5")
@click.option("--labels", metavar="DIR|FILE", required=True, multiple=True, help="Landmark files, named after scans.")
@names_option
@click.option("--groups", metavar="CSV", help="A table of each scan's expression, occlusion class or other group.")
@click.option("--plot", metavar="FILE.png", help="Draw the cumulative error there, by landmark or by group.")
@click.option("-o", "--output", metavar="FILE.csv", help="Write each label's error there.")
@only_ok_option
@overwrite_option
def command(
    results: str,
    labels: tuple[str, ...],
    names: str | None,
    groups: str | None,
    plot: str | None,
    output: str | None,
    only_ok: bool,
    overwrite: bool,
) -> None:
    """Compare results with manual landmarks.

    Prints each landmark's mean error and its standard deviation, in mm. With --groups it does so for each group too,
    and prints the confusion matrix if the groups are occlusion classes.
    """
    from fastlm.batch.inputs import outputs_from
    from fastlm.batch.store import open_results
    from fastlm.evaluation import evaluate
    from fastlm.evaluation.plot import cumulative_plot
    from fastlm.evaluation.tables import report, split, write_errors
    from fastlm.picture.faces import as_png

    if plot and not plot.lower().endswith(".png"):
        raise click.UsageError("--plot writes a PNG, so its file must end in .png")
    if output and not output.lower().endswith(".csv"):
        raise click.UsageError("--output writes a CSV table, so its file must end in .csv")
    with open_results(results) as stored:
        evaluation = evaluate(stored, labels, groups, names=names, only_ok=only_ok)
        outputs = outputs_from(stored, "evaluate", sources=[groups, *evaluation.files], overwrite=overwrite)
    if plot:
        curves = dict(zip(evaluation.names, evaluation.errors.T, strict=True))
        if evaluation.groups:
            curves = split(evaluation, next(iter(evaluation.groups.values())))
        image = as_png(cumulative_plot(curves, evaluation.errors))
        outputs.check(plot, content=lambda: image)
    if output:
        with outputs.writing(output) as temporary:
            write_errors(evaluation, temporary)
    if plot:
        outputs.write(plot, image)
    for line in report(evaluation):
        click.echo(one_line(line))
    failed = [f"{scan_id}: it has labels, but no result" for scan_id in evaluation.failed]
    for line in (*evaluation.notes, *failed, *evaluation.problems):
        click.echo(f"fastlm: {one_line(line)}", err=True)
    if evaluation.problems or failed:
        raise click.exceptions.Exit(1)
