"""`fastlm model retemplate`."""

import click

from fastlm.cli.options import overwrite_option
from fastlm.cli.progress import one_line


@click.command()
@click.argument("paths", metavar="[MODEL] TEMPLATE", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", required=True, help="The model file to write.")
@click.option("--landmarks", metavar="FILE", help="Landmarks placed on the template, which the fit passes through.")
@overwrite_option
def retemplate(paths: tuple[str, ...], output: str, landmarks: str | None, overwrite: bool) -> None:
    """Give the dense points as the vertices of your own template."""
    from fastlm.core.writing.irreplaceable import HDF5_SIGNATURE
    from fastlm.core.writing.outputs import Outputs
    from fastlm.formats import read_landmarks
    from fastlm.model import load_model
    from fastlm.model.model import SHIPPED

    if len(paths) > 2:
        raise click.UsageError("give one model, or none, and one template")
    outputs = Outputs("model retemplate", sources=[*paths, landmarks], inputs=[SHIPPED], overwrite=overwrite)
    outputs.check(output, opening=HDF5_SIGNATURE)
    loaded, template = load_model(paths[0] if len(paths) == 2 else None), paths[-1]
    pins = None if landmarks is None else read_landmarks(landmarks, known=loaded.landmark_set().names, scan=template)
    changed = loaded.with_template(template, pins)
    with outputs.writing(output) as temporary:
        changed.save(temporary)
    assert changed.output is not None
    sides = "symmetric" if changed.output.mirror is not None else "not symmetric"
    click.echo(one_line(f"{output}: {len(changed.output.weights):,} dense points, {sides}; id {changed.output.id}"))
    if beyond := int((~changed.output.within).sum()):
        click.echo(f"{beyond:,} of them lie off the model's own template. They follow its nearest point, as inferred.")
