"""What a command that reads a results file must neither replace nor give away."""

import json
from collections.abc import Iterable
from pathlib import Path

from fastlm.batch.store import Results
from fastlm.core.writing.outputs import Outputs, PathLike


def outputs_from(
    results: Results,
    kind: str,
    *,
    sources: Iterable[PathLike | None] = (),
    inputs: Iterable[PathLike | None] = (),
    folder: PathLike | None = None,
    overwrite: bool | None = False,
) -> Outputs:
    """`Outputs` whose sources include the results file, its scans and their textures, and whose inputs its model."""
    files: list[PathLike] = [results.path]
    for source in map(results.source, (*results, *results.failures)):
        if source.path:
            files += [source.path, *(Path(source.path).parent / name for name in json.loads(source.textures or "{}"))]
    return Outputs(
        kind,
        sources=[*files, *sources],
        inputs=[results.header.model_path, *inputs],
        folder=folder,
        results=results.path,
        overwrite=overwrite,
    )
