"""Results as callers hold them: an open file, a mapping from id, or a single one."""

import os
from collections.abc import Hashable, Iterable, Mapping

import numpy as np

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


def unseen(result: Result) -> dict[str, str]:
    """The landmarks that no value may rest on, each with the reason."""
    words = {"covered": "is covered", "outside": "is outside the scan"}
    states, names = result.visibility.items(), result.landmarks.names
    hidden = {name: f"{name} {words[state]}" for name, state in states if state != "seen" and name not in result.manual}
    missing = np.flatnonzero(np.isnan(result.landmarks.points[:, 0]))
    return hidden | {names[row]: f"{names[row]} is missing" for row in missing}


def checked_ids(results: Mapping[str, Result], ids: Iterable[str] | None) -> list[str]:
    """A caller's choice of scans, or all."""
    if isinstance(ids, str) or not isinstance(ids, Iterable | None):
        raise ArgumentError(f"ids must be a list of scan ids, not {type(ids).__name__}")
    wanted = list(results if ids is None else ids)
    for scan_id in wanted:
        if not isinstance(scan_id, Hashable) or scan_id not in results:
            raise ArgumentError(f"{name_of(results)}: no result has the id {scan_id!r}")
    return wanted
