"""`fastlm model`."""

from functools import partial
from pathlib import Path

import click

from fastlm.cli.options import overwrite_option
from fastlm.cli.progress import one_line
from fastlm.cli.retemplate import retemplate
from fastlm.core.errors import LandmarkError


@click.group()
def command() -> None:
    """Look at a model, or give it your own landmarks or template. With no MODEL, the shipped one is used."""


@command.command()
@click.argument("path", metavar="[MODEL]", required=False)
def info(path: str | None) -> None:
    """Print what a model holds."""
    from fastlm.model import load_model

    model = load_model(path)
    template = model.output_template
    lines = [
        f"Model: {path or 'the shipped one'}",
        f"Digest: {model.digest}",
        f"Template: {template.id}, {len(template.vertices)} points, {len(template.triangles)} triangles",
        f"Shape: {len(model.shape.modes)} modes, {len(model.shape.expressions)} expressions",
        f"Methods: {', '.join(model.methods)}",
        f"Uncertainty: {'calibrated' if model.calibration or model.validation else 'not calibrated'}",
    ]
    for place, (name, barycentric) in enumerate(model.all_landmark_sets.items()):
        kind = "Landmark set" if place else "Default landmark set"
        lines.append(f"{kind} {name}, {len(barycentric.names)} points: {' '.join(barycentric.names)}")
    for line in lines:
        click.echo(one_line(line))


@command.command("mean-face")
@click.argument("path", metavar="[MODEL]", required=False)
@click.option("-o", "--output", metavar="FILE", required=True, help="A .ply or .obj file.")
@click.option("--landmarks", metavar="FILE", help="Also write the default landmarks on it, to move or add to.")
@overwrite_option
def mean_face(path: str | None, output: str, landmarks: str | None, overwrite: bool) -> None:
    """Write the mean face, to pick landmarks on."""
    from fastlm.core.landmarks import Landmarks
    from fastlm.core.writing.outputs import Outputs
    from fastlm.formats.landmarks import FORMATS, choose_format, format_landmarks
    from fastlm.formats.scans.writing import derived_mesh, mesh_format
    from fastlm.formats.table import encoded
    from fastlm.model import load_model

    model = load_model(path)
    files = {output: derived_mesh(model.mean_face, mesh_format(output))}
    if landmarks is not None:
        barycentric, format = model.landmark_set(), choose_format(landmarks, None, FORMATS)
        points = Landmarks(barycentric.names, barycentric.on(model.template.vertices))
        files[landmarks] = encoded("".join(format_landmarks(points, format, Path(landmarks).stem, None)))
    outputs = Outputs("model mean-face", sources=[path], overwrite=overwrite)
    for file, content in files.items():
        outputs.check(file, content=partial(bytes, content))
    for file, content in files.items():
        outputs.write(file, content)


@command.command()
@click.argument("paths", metavar="[MODEL] LANDMARKS", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", required=True, help="The new model file.")
@click.option("--name", metavar="NAME", default="custom", show_default=True, help="What to call the landmark set.")
@overwrite_option
def annotate(paths: tuple[str, ...], output: str, name: str, overwrite: bool) -> None:
    """Make points that were picked on the mean face a model's default landmarks."""
    from fastlm.core.writing.irreplaceable import HDF5_SIGNATURE
    from fastlm.core.writing.outputs import Outputs
    from fastlm.formats import read_landmarks
    from fastlm.model import load_model
    from fastlm.model.model import SHIPPED

    if len(paths) > 2:
        raise click.UsageError("give one model, or none, and one landmark file")
    model = load_model(paths[0] if len(paths) == 2 else None)
    outputs = Outputs("model annotate", sources=paths, inputs=[SHIPPED], overwrite=overwrite)
    outputs.check(output, opening=HDF5_SIGNATURE)
    picked = read_landmarks(paths[-1], known=())  # the names are the user's own, so they stay as written
    try:
        model = model.with_landmarks(picked, name)
    except LandmarkError as error:
        raise LandmarkError(f"{paths[-1]}: {error}") from None
    with outputs.writing(output) as temporary:
        model.save(temporary)
    click.echo(one_line(f"{output}: {len(picked)} landmarks in the default set, {name}"))


command.add_command(retemplate)
