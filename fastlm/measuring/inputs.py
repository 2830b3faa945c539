"""Results as callers hold them: an open file, a mapping from id, or a single one."""

import os
from collections.abc import Mapping

from fastlm.batch.store import Results, StoredTemplate
from fastlm.core.errors import ArgumentError
from fastlm.core.result import Result

LONE_ID = "scan"  # of a result that is given by itself


def as_results(given: object) -> Mapping[str, Result]:
    """A mapping from id to Result, all with one template and one set of landmarks."""
    if isinstance(given, Results):
        return given
    if isinstance(given, Result):
        return {LONE_ID: given}
    if not isinstance(given, Mapping):
        hint = "; open it with fastlm.open_results" if isinstance(given, str | os.PathLike) else ""
        wanted = "an open results file, a mapping from id to Result, or one Result"
        raise ArgumentError(f"results must be {wanted}, not {type(given).__name__}{hint}")
    first_of: dict[tuple[str, tuple[str, ...]], object] = {}
    for scan_id, result in given.items():
        if not isinstance(result, Result):
            raise ArgumentError(f"results: {scan_id} must be a Result, not {type(result).__name__}")
        first_of.setdefault((result.template_id, result.landmarks.names), scan_id)
        if len(first_of) > 1:
            raise ArgumentError(f"{scan_id}: its landmarks or its template are not those of {next(iter(given))}")
    return given


def name_of(results: Mapping[str, Result]) -> str:
    """What messages call them."""
    return str(results.path) if isinstance(results, Results) else "results"


def template_of(results: Mapping[str, Result]) -> StoredTemplate | None:
    """The mean face of the model that made these results, if their file holds it or it is the shipped one."""
    if isinstance(results, Results):
        # In a file that names no model, one of the results may stand in for the template.
        return results.template if results.header.model_digest else shipped_template(results.template.id)
    return shipped_template(next(iter(results.values())).template_id) if results else None


def shipped_template(template_id: str) -> StoredTemplate | None:
    """None if the shipped model has another template."""
    from fastlm.model import load_model  # only results that come without their file need it

    own = load_model().template
    if own.id != template_id:
        return None
    return StoredTemplate(own.id, own.vertices.astype(float), own.triangles, own.mirror)
