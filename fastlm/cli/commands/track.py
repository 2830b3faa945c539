"""`fastlm track`."""

import time
from pathlib import Path
from typing import Any

import click

from fastlm.cli.options import overwrite_option, units_option
from fastlm.cli.progress import Progress, one_line
from fastlm.cli.running import long_run, say_if_unmerged


@click.command()
@click.argument("frames", metavar="FRAME|DIR...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", required=True, help="The results file to make, or to add to.")
@units_option
@click.option("--fps", type=click.FloatRange(min=0, min_open=True), help="Frames a second, for times in seconds.")
@click.option("--rest", metavar="ID", help="The frame at rest, by id or number.  [default: the first that is ok]")
@click.option("--model", metavar="FILE", help="A model file.  [default: the shipped model]")
@click.option("--landmark-set", metavar="NAME", help="One of the model's landmark sets.  [default: its first]")
@click.option("--root", metavar="DIR", help="A frame's id is its path below this.  [default: the folder given]")
@click.option("--retry", is_flag=True, help="Try the frames that failed again.")
@click.option("--carry", metavar="OLD.h5", help="Bring over all that a person did in other results.")
@overwrite_option
def command(
    frames: tuple[str, ...], output: str, fps: float | None, rest: str | None, overwrite: bool, **options: Any
) -> None:
    """Follow one face through a sequence of frames.

    Frames are taken in natural order: frame_2 before frame_10. Beside the results go NAME-motion.csv and
    NAME-motion.png, with the head's pose and each landmark's displacement. Run it again to go on or to update.
    """
    began, reported = time.monotonic(), set[str]()
    table, plot = (Path(output).parent / f"{Path(output).stem}-motion.{suffix}" for suffix in ("csv", "png"))
    with long_run("What was done is stored; run the same command to go on."):
        from fastlm.batch.choosing import some
        from fastlm.batch.inputs import outputs_from
        from fastlm.batch.store import open_results
        from fastlm.change.motion import motion
        from fastlm.change.sequences import track_many
        from fastlm.picture.plots import figure_bytes

        with Progress("Tracking") as progress:

            def report(message: str) -> None:
                reported.add(message)
                progress.say(f"fastlm: {message}")

            summary = track_many(
                frames, output, progress=progress, on_failure=report, on_compile=progress.compiling, **options
            )
        say_if_unmerged(output)
        for line in (*(message for message in summary.failures.values() if message not in reported), *summary.warnings):
            click.echo(f"fastlm: {one_line(line)}", err=True)
        counts = f"{len(summary.ok):,} ok, {len(summary.review):,} to review, {len(summary.failures):,} failed"
        click.echo(
            one_line(f"{output}: {counts} ({summary.processed:,} processed in {time.monotonic() - began:.1f} s)")
        )
        if summary.review:
            click.echo(one_line(f"To review: {some(summary.review)}"))
        with open_results(output) as stored:
            outputs, moved = outputs_from(stored, "track", overwrite=overwrite), motion(stored, rest=rest, fps=fps)
        with outputs.writing(table) as temporary:
            moved.write(temporary)
        outputs.write(plot, figure_bytes(moved.plot()))
    click.echo(one_line(f"Motion from {moved.rest}, at rest: {table} and {plot}"))
    if summary.failures:
        raise click.exceptions.Exit(1)
