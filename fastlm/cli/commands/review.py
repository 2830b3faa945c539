"""`fastlm review`."""

from pathlib import Path

import click

from fastlm.cli.options import overwrite_option
from fastlm.cli.progress import one_line
from fastlm.cli.running import say_if_unmerged


@click.command()
@click.argument("path", metavar="[RESULTS.h5|MODEL.h5]", required=False, type=click.Path(path_type=Path))
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Listen on this one.  [default: any free one]")
@click.option("--by", metavar="NAME", help="For results: who decides.  [default: your login name]")
@click.option("--model", metavar="FILE", help="For results: their model, if it has moved.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="For a model: the new model file.  [default: MODEL-protocol.h5]",
)
@overwrite_option
def command(
    path: Path | None,
    no_browser: bool,
    port: int,
    by: str | None,
    model: str | None,
    output: Path | None,
    overwrite: bool,
) -> None:
    """Check and correct a study in the browser, or pick landmarks of your own on a model's mean face.

    With -o and no file, you pick on the shipped model. The first line printed is the page's address, which works on
    this machine only. Whoever has it can see the scans.
    """
    from fastlm.batch.editing import Editor
    from fastlm.model.storage import is_model_file
    from fastlm.review.serving import serve
    from fastlm.review.study import Study

    def announce(address: str) -> None:
        click.echo(address)
        click.echo("Each edit is saved as you make it. Press Ctrl-C here when you are done.", err=True)

    if path and not is_model_file(path):
        if output or overwrite:
            raise click.UsageError("-o and --overwrite are for a model; a study's edits go into its results file")
        with Editor(path, model=model, by=by) as editor:
            serve(Study(editor, Path(click.get_app_dir("fastlm"), "review")).app(), port, not no_browser, announce)
        return say_if_unmerged(str(path))
    if by or model:
        raise click.UsageError("--by and --model are for a results file")
    if output is None:
        if path is None:
            raise click.UsageError("give a results file, a model, or -o for a protocol on the shipped model")
        output = Path(f"{path.stem}-protocol.h5")
    from fastlm.review.protocol import Protocol  # loads Numba, which a study's address need not wait for

    protocol = Protocol(path, output, overwrite)
    serve(protocol.app(), port, not no_browser, announce)
    if protocol.draft.exists():
        click.echo(one_line(f"The draft is in {protocol.draft}; the same command goes on with it."))
