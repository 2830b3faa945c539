"""`fastlm detect`."""

import time
from typing import TYPE_CHECKING, Any

import click

from fastlm.cli.options import parallel_options, units_option
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run, say_if_unmerged
from fastlm.core.shell import quote

if TYPE_CHECKING:
    from fastlm.batch.run import Summary

LISTED = 10  # the most lines of one kind in the summary; failures are all listed


@click.command()
@click.argument("scans", metavar="SCAN|DIR...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", required=True, help="The results file to make, or to add to.")
@click.option("--model", metavar="FILE", help="A model file.  [default: the shipped model]")
@click.option("--method", metavar="NAME", default="auto", show_default=True, help="auto, dense, gilani or sfam.")
@units_option
@click.option("--landmark-set", metavar="NAME", help="One of the model's landmark sets.  [default: its first]")
@click.option("--hints", metavar="DIR", help="Landmark files, named after scans, with three or more rough points.")
@click.option("--pictures", metavar="DIR", type=click.Path(file_okay=False), help="Draw a PNG of each scan there.")
@click.option("--root", metavar="DIR", help="A scan's id is its path below this.  [default: the folder given]")
@click.option("--retry", is_flag=True, help="Try the scans that failed again.")
@click.option("--carry", metavar="OLD.h5", help="Bring over all that a person did in other results.")
@parallel_options
def command(
    scans: tuple[str, ...], output: str, pictures: str | None, jobs: int | None, scheduler: str | None, **options: Any
) -> None:
    """Landmark scans, and store the results in one file.

    Run it again to do only what is new, changed or interrupted.
    """
    began = time.monotonic()
    reported: set[str] = set()
    with long_run("What was done is stored; run the same command to go on."):
        from fastlm.batch.run import detect_many

        with Progress("Landmarking") as progress:

            def report(message: str) -> None:
                reported.add(message)
                progress.say(f"fastlm: {message}")

            callbacks: dict[str, Any] = {"progress": progress, "on_compile": progress.compiling}
            summary = detect_many(scans, output, jobs, scheduler, on_failure=report, **callbacks, **options)
        faults = []
        if pictures is not None:
            from fastlm.batch.pictures import draw_pictures

            with Progress("Drawing") as callbacks["progress"]:
                ids = (*summary.ok, *summary.review, *summary.failures)
                faults = draw_pictures(output, ids, pictures, jobs=jobs, executor=scheduler, **callbacks)
    say_if_unmerged(output)
    earlier = [message for message in summary.failures.values() if message not in reported]
    same = [f"the same scan under several ids: {', '.join(_few(ids))}" for ids in summary.duplicates]
    for line in (*earlier, *faults, *summary.warnings, *_few(same)):
        click.echo(f"fastlm: {one_line(line)}", err=True)
    for line in _closing(summary, output, time.monotonic() - began, bool(earlier)):
        click.echo(one_line(line))
    if summary.failures or faults:
        raise click.exceptions.Exit(1)


def _closing(summary: "Summary", output: str, seconds: float, failed_earlier: bool) -> list[str]:
    total = len(summary.ok) + len(summary.review) + len(summary.failures) + len(summary.excluded)
    kept = f", {total - summary.processed:,} done before" if total > summary.processed else ""
    excluded = f", {len(summary.excluded):,} excluded" if summary.excluded else ""
    lines = [
        f"{output}: {len(summary.ok):,} ok, {len(summary.review):,} to review, {len(summary.failures):,} failed"
        f"{excluded} ({summary.processed:,} processed in {seconds:.1f} s{kept})"
    ]
    if summary.renamed:
        lines.append(f"Renamed: {', '.join(_few([f'{old} to {new}' for new, old in summary.renamed.items()]))}")
    if summary.review:
        lines.append(f"To review: {', '.join(_few(summary.review))}")
    if summary.excluded:
        lines.append(f"Excluded: {', '.join(_few(summary.excluded))}")
    if failed_earlier:
        lines.append("To try the earlier failures again, add --retry.")
    action = "review {}" if summary.review or summary.failures else "export {} -o landmarks.csv"
    return [*lines, f"Next: fastlm {action.format(quote(output))}"]


def _few(items: Any) -> list[str]:
    return [*items[:LISTED], *([f"and {len(items) - LISTED:,} more"] if len(items) > LISTED else [])]
