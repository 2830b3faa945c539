"""What to tell someone whose results file was made with another model or other options."""

from itertools import count
from pathlib import Path

from fastlm.batch.store import Header, open_results
from fastlm.batch.store.records import TRACKED
from fastlm.core.shell import quote
from fastlm.formats.listing import PathLike
from fastlm.model import Model


def moving_advice(output: Path, root: PathLike | None, wanted: Header, model: Model) -> str:
    """The call that makes the whole study anew as `wanted` says, with all the work that was done on it."""
    with open_results(output) as results:
        stored = results.header
    names = (f"{output.stem}-{number}{output.suffix}" for number in count(2))
    new = next(path for path in map(output.with_name, names) if not path.exists())
    lead = "to move the study over, with all corrections, scales and hints"
    if root is None:
        return f"{lead}, give the output {new} and carry={str(output)!r}"
    method, landmark_set, first_set = wanted.method, wanted.landmark_set, next(iter(model.landmark_sets))
    if stored.model_digest != wanted.model_digest:  # a study keeps the choices that this call leaves open
        if method == "auto" and stored.method in model.methods:
            method = stored.method
        if landmark_set == first_set and stored.landmark_set in model.all_landmark_sets and not wanted.model_path:
            landmark_set = stored.landmark_set
    words = ["track" if method == TRACKED else "detect", root, "-o", new, "--carry", output]
    words += ["--model", wanted.model_path] if wanted.model_path else []
    words += ["--method", method] if method not in ("auto", TRACKED) else []
    words += ["--landmark-set", landmark_set] if landmark_set != first_set else []
    return f"{lead}, run: fastlm {' '.join(map(quote, words))}"
