"""`fastlm model`."""

import click

from fastlm.cli.progress import one_line
from fastlm.cli.retemplate import retemplate
from fastlm.errors import LandmarkError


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
        f"Uncertainty: {'calibrated' if model.calibration else 'not calibrated'}",
    ]
    for place, (name, anchors) in enumerate(model.landmark_sets.items()):
        kind = "Landmark set" if place else "Default landmark set"
        lines.append(f"{kind} {name}, {len(anchors.names)} points: {' '.join(anchors.names)}")
    for line in lines:
        click.echo(one_line(line))


@command.command("mean-face")
@click.argument("path", metavar="[MODEL]", required=False)
@click.option("-o", "--output", metavar="FILE", required=True, help="A .ply or .obj file.")
@click.option("--landmarks", metavar="FILE", help="Also write the default landmarks on it, to move or add to.")
def mean_face(path: str | None, output: str, landmarks: str | None) -> None:
    """Write the mean face, to pick landmarks on."""
    from fastlm.formats import write_landmarks, write_scan
    from fastlm.landmarks import Landmarks
    from fastlm.model import load_model
    from fastlm.outputs import protect_files

    model = load_model(path)
    protect_files(output, path)
    if landmarks is not None:
        protect_files(landmarks, path)
        anchors = model.anchors()
        write_landmarks(Landmarks(anchors.names, anchors.on(model.template.vertices)), landmarks)
    write_scan(model.mean_face, output)


@command.command()
@click.argument("paths", metavar="[MODEL] LANDMARKS", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", required=True, help="The new model file.")
@click.option("--name", metavar="NAME", default="custom", show_default=True, help="What to call the landmark set.")
def annotate(paths: tuple[str, ...], output: str, name: str) -> None:
    """Make points that were picked on the mean face a model's default landmarks."""
    from fastlm.formats import read_landmarks
    from fastlm.model import load_model
    from fastlm.outputs import protect_files

    if len(paths) > 2:
        raise click.UsageError("give one model, or none, and one landmark file")
    model = load_model(paths[0] if len(paths) == 2 else None)
    protect_files(output, *paths)
    picked = read_landmarks(paths[-1], known=())  # the names are the user's own, so they stay as written
    try:
        model = model.with_landmarks(picked, name)
    except LandmarkError as error:
        raise LandmarkError(f"{paths[-1]}: {error}") from None
    model.save(output)
    click.echo(one_line(f"{output}: {len(picked)} landmarks in the default set, {name}"))


command.add_command(retemplate)
