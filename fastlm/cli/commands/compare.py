"""`fastlm compare`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from fastlm.cli.options import measures_option, overwrite_option, parallel_options
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run
from fastlm.core.errors import ArgumentError


@click.command()
@click.argument("inputs", metavar="BEFORE AFTER | RESULTS.h5", nargs=-1, required=True)
@click.option("-o", "--output", metavar="DIR", required=True, type=Path, help="The folder to write.")
@click.option("--pairs", metavar="TABLE", help="A CSV or Excel sheet whose columns before and after name scans.")
@click.option("--stable", metavar="A,B,...", help="The regions that did not move.  [default: found]")
@click.option("--units", metavar="UNIT", help="mm, cm, m, in, or mm per unit; or two, as mm,m.  [default: guessed]")
@measures_option
@click.option("--model", metavar="FILE", help="A model file.  [default: the shipped model]")
@click.option("--landmark-set", metavar="NAME", help="One of the model's landmark sets.  [default: its first]")
@overwrite_option
@parallel_options
def command(
    inputs: tuple[str, ...], pairs: str | None, jobs: int | None, scheduler: str | None, **options: Any
) -> None:
    """Measure how a face changed between two scans.

    It writes a printable page, a table, and the second scan moved onto the first. With --pairs, it compares many pairs
    of a results file, with their corrections, into one table.
    """
    if len(inputs) != (1 if pairs else 2):
        raise ArgumentError("give two scans, or one results file and --pairs")
    with long_run("Run the command again to finish."):
        if pairs is None:
            return _two_scans(inputs, **options)
        for name in ("units", "model", "landmark_set"):
            if options.pop(name):
                raise ArgumentError(f"--pairs uses the results as they are; give --{name.replace('_', '-')} to detect")
        _study(inputs[0], pairs, jobs=jobs, executor=scheduler, **options)


def _two_scans(
    paths: tuple[str, ...], output: Path, overwrite: bool, units: str | None, measures: str | None, **options: Any
) -> None:
    from fastlm.change.comparison import compare
    from fastlm.change.writing import FILES, PAGE, write_change
    from fastlm.core.writing.outputs import Outputs
    from fastlm.formats import read_scan

    outputs = Outputs("compare", sources=paths, inputs=[options["model"], measures], folder=output, overwrite=overwrite)
    for name in FILES:
        outputs.check(output / name)
    before, after = map(read_scan, paths)
    first, comma, second = (units or "").partition(",")
    if comma and first.strip().isdecimal() and second.strip().isdecimal():
        raise ArgumentError(
            f"--units {units} may be one number or two; write {first}.{second}, or {first}.0,{second}.0"
        )
    change = compare(before, after, units=(first, second) if comma else units, **options)
    write_change(change, before, after, output, outputs, measures)
    moved = [
        name
        for name, noise in change.movement_noise.items()
        if change.movement[name] @ change.movement[name] > noise**2
    ]
    lines = [
        f"{output / PAGE}: {change.gained():.2f} ml gained and {change.lost():.2f} ml lost "
        f"(noise {change.volume_noise():.2f} ml); {len(moved)} landmarks moved",
        *(f"To review: {reason}" for reason in change.reasons),
    ]
    for line in lines:
        click.echo(one_line(line))


def _study(results: str, table: str, output: Path, overwrite: bool, **options: Any) -> None:
    from fastlm.batch.inputs import outputs_from
    from fastlm.batch.store import open_results
    from fastlm.change.studies import compare_pairs, read_pairs, study_header
    from fastlm.formats import write_csv

    path, counts = output / "changes.csv", Counter[object]()
    with open_results(results) as stored, Progress("Comparing") as progress:
        outputs = outputs_from(
            stored, "compare", sources=[table], inputs=[options["measures"]], folder=output, overwrite=overwrite
        )
        outputs.check(path)
        titles, pairs = read_pairs(table, stored)

        def rows() -> Iterator[list[object]]:
            for pair, first, found in compare_pairs(stored, pairs, on_compile=progress.compiling, **options):
                counts[first["status"]] += 1
                if first["status"] != "ok":
                    progress.say(
                        one_line(f"fastlm: {pair.before} to {pair.after}: {first['status']}: {first['reason']}")
                    )
                progress(counts.total(), len(pairs))
                yield from found

        with outputs.writing(path) as temporary:
            write_csv(temporary, study_header(titles), rows())
    excluded = f", {counts['excluded']:,} excluded" if counts["excluded"] else ""
    click.echo(
        one_line(
            f"{path}: {counts['ok']:,} pairs ok, {counts['review']:,} to review, {counts['failed']:,} failed{excluded}"
        )
    )
    if counts["failed"]:
        raise click.exceptions.Exit(1)
