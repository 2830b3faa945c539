"""A cohort's page, and its figures as files."""

import platform
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastlm.batch.store import Results
from fastlm.cohort.design import Variable, levels_of
from fastlm.cohort.effects import Effects
from fastlm.cohort.figures import Faces, histogram, score_plot, variance_plot
from fastlm.cohort.findings import drawn_contrasts, file_stems, key_for
from fastlm.cohort.studying import OUTLIER_SCORE, Cohort
from fastlm.core.errors import ArgumentError
from fastlm.formats.subjects import Subjects
from fastlm.formats.table import encoded
from fastlm.geometry.transforms import move
from fastlm.picture.pages import data_url, render
from fastlm.picture.painting import Key
from fastlm.picture.plots import GROUP_COLOURS, figure_bytes, png_and_preview
from fastlm_kernels.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE, FIGURES = "index.html", "figures"
SIGNED = "\N{LEFTWARDS ARROW} inward      {}      outward \N{RIGHTWARDS ARROW}"  # under a key
ALPHA = 0.05
SPREAD = 3  # standard deviations: a component's faces lie so far on each side of the mean
PLAIN_SHIFT = 8.0  # mm: an effect's two faces are drawn about so far apart where they differ most, to be seen at all
MOST_SCORE_PLOTS, LISTED_OUTLIERS, DRAWN_OUTLIERS = 6, 50, 3
LIBRARIES = {"NumPy": "numpy", "SciPy": "scipy", "Formulaic": "formulaic", "Matplotlib": "matplotlib"}


def page_files(
    cohort: Cohort,
    results: Results,
    subjects: Subjects | None,
    effects: Effects | None,
    notes: Sequence[str],
    drawn: int,
    limit: float,
) -> dict[str, bytes]:
    """The page and its figures, by their paths in the folder. `limit` is the mean asymmetry's, in mm."""
    gallery, faces = _Gallery(), Faces(cohort.mean_face)
    far = sorted(np.flatnonzero(cohort.outliers).tolist(), key=lambda row: -cohort.distances[row])
    variables = _variables(cohort, subjects, effects)
    measured = cohort.asymmetry[np.isfinite(cohort.asymmetry)]
    page = render(
        Path(__file__).with_name("page.html"),
        name=results.path.name,
        cohort=cohort,
        effects=effects,
        notes=notes,
        sample=[(name, _summary(cells)) for name, cells in variables.items()],
        scales=Counter(cohort.scale_sources),
        mean_face=gallery.add("mean_face", faces.bare()),
        contrasts=list(_effects(gallery, effects)) if effects else [],
        variance=gallery.plot("variance", variance_plot(cohort)) if cohort.components.variances.size else None,
        scores=list(_scores(gallery, cohort, variables)),
        components=list(_components(gallery, faces, cohort, results, drawn)),
        distances=gallery.plot("distances", histogram(cohort.distances, "Distance from the mean, mm", cohort.outliers)),
        outliers=[(cohort.ids[row], cohort.statuses[row], f"{cohort.distances[row]:.2f}") for row in far][
            :LISTED_OUTLIERS
        ],
        outlier_maps=list(_outliers(gallery, faces, cohort, results, far[:DRAWN_OUTLIERS])),
        asymmetry=_asymmetry(gallery, faces, cohort, limit) if len(measured) else None,
        typical_asymmetry=_summary(measured) if len(measured) else "",
        model=results.header.model_digest[:12],
        detected_by=sorted({results.source(one).fastlm_version for one in cohort.ids} - {""}),
        versions={"Python": platform.python_version()} | {name: version(own) for name, own in LIBRARIES.items()},
        constants={"alpha": ALPHA, "spread": SPREAD, "outlier": OUTLIER_SCORE},
    )
    return gallery.files | {PAGE: encoded(page)}


class _Gallery:
    """Keeps each figure as a file, and gives what the page needs to show it."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def add(self, stem: str, figure: "Figure", **facts: Any) -> dict[str, Any]:
        path = f"{stem}.png" if "/" in stem else f"{FIGURES}/{stem}.png"
        self.files[path], preview = png_and_preview(figure)
        return {"source": data_url(preview, "image/jpeg"), "path": path, **facts}

    def plot(self, stem: str, figure: "Figure", **facts: Any) -> dict[str, Any]:
        shown = self.add(stem, figure, **facts)
        figure.set_layout_engine("none")  # it is laid out by now
        self.files[f"{FIGURES}/{stem}.pdf"] = figure_bytes(figure, "pdf")
        return shown


def _variables(cohort: Cohort, subjects: Subjects | None, effects: Effects | None) -> dict[str, Variable]:
    """With a cell for each face: those of the model, or else the sheet's groups. Names and dates never show."""
    variables: dict[str, Variable] = {}
    if effects:
        rows = {scan_id: row for row, scan_id in enumerate(effects.ids)}
        for name, cells in effects.variables.items():
            own: list[Any] = [cells[rows[one]] if one in rows else None for one in cohort.ids]
            variables[name] = np.array(own, float) if isinstance(cells, np.ndarray) else own
    elif subjects:
        for title in subjects.columns:
            groups = subjects.texts(title, cohort.ids)
            if 1 < len(levels_of(groups)) <= min(len(GROUP_COLOURS), sum(map(bool, groups)) // 2):
                variables[title] = groups
            elif subjects.find("age") == title:
                with suppress(ArgumentError):  # nothing rests on this plot
                    variables[title] = subjects.numbers(title, cohort.ids)
    return variables


def _summary(cells: Variable) -> str:
    if not isinstance(cells, np.ndarray):
        counts, levels = Counter(cells), levels_of(cells)
        many = len(levels) > len(GROUP_COLOURS)
        return f"{len(levels)} levels" if many else ", ".join(f"{level} ({counts[level]:,})" for level in levels)
    if not np.isfinite(cells).any():
        return "no values"
    low, middle, high = np.nanpercentile(cells, [0, 50, 100])
    return "median {}, from {} to {}".format(*(f"{float(f'{value:.3g}'):,g}" for value in (middle, low, high)))


def _effects(gallery: _Gallery, effects: Effects) -> Iterator[dict[str, Any]]:
    faces = Faces(effects.mean_face)
    for effect, contrast, path in drawn_contrasts(effects):
        marked, lengths = effect.p_map <= ALPHA, np.linalg.norm(contrast.shift, axis=1)
        # The file may be shown without the page's caption, and chance alone gives vivid colours.
        verdict = (
            f"outlined: corrected p \N{LESS-THAN OR EQUAL TO} {ALPHA}" if marked.any() else "no point is significant"
        )
        label = SIGNED.format(f"mm ({verdict})")
        figure = faces.heat_map(contrast.outward, label, contrast.label, key_for(contrast), marked)
        times = int(np.clip(PLAIN_SHIFT / max(np.nanmax(lengths), 1e-3), 1, 20))
        title = contrast.label + f", drawn {times} times as large" * (times > 1)
        shapes = faces.both_ways(
            times / 2 * contrast.shift, contrast.ends, lengths, "movement in any direction, mm", title
        )
        yield {
            "effect": effect,
            "label": contrast.label,
            "map": gallery.add(path, figure),
            "shapes": gallery.add(f"{path}-faces", shapes),
            "marked": int(marked.sum()),
            "tested": int(np.isfinite(effect.p_map).sum()),
        }


def _scores(gallery: _Gallery, cohort: Cohort, variables: dict[str, Variable]) -> Iterator[dict[str, Any]]:
    if len(cohort.components.variances) < 2:
        return
    groups = {name: cells for name, cells in variables.items() if not isinstance(cells, np.ndarray)}
    groups = {name: cells for name, cells in groups.items() if len(levels_of(cells)) <= len(GROUP_COLOURS)}
    numbers = {name: cells for name, cells in variables.items() if isinstance(cells, np.ndarray)}
    for name, stem in list(file_stems([*groups, *numbers]).items())[:MOST_SCORE_PLOTS]:
        figure = score_plot(cohort, name, variables[name])
        yield gallery.plot(f"scores_{stem}", figure, name=name, grouped=name in groups)
    if not (groups or numbers):
        yield gallery.plot("scores", score_plot(cohort), name="", grouped=False)


def _components(gallery: _Gallery, faces: Faces, cohort: Cohort, results: Results, most: int) -> Iterator[dict]:
    found = cohort.components
    vectors, scores = found.vectors[:most], found.scores[:, :most]
    if not cohort.dense:  # the skin as it goes with the landmarks' scores
        vectors = np.zeros((len(vectors), *faces.vertices.shape))
        for row, weights in enumerate(scores / np.square(scores).sum(axis=0)):
            vectors += np.multiply.outer(weights, _departure(cohort, results, row))
    for number, vector in enumerate(vectors):
        shift, ends = SPREAD * np.sqrt(found.variances[number]) * vector, (f"\u2212{SPREAD} SD", f"+{SPREAD} SD")
        title, label = f"PC{number + 1}: {found.shares[number]:.1%}", SIGNED.format(f"mm at {ends[1]}")
        yield gallery.add(
            f"pc{number + 1}", faces.both_ways(shift, ends, faces.outward(shift), label, title), name=title
        )


def _departure(cohort: Cohort, results: Results, row: int) -> Floats:
    return move(cohort.poses[row], results[cohort.ids[row]].dense) - cohort.mean_face.vertices


def _outliers(gallery: _Gallery, faces: Faces, cohort: Cohort, results: Results, rows: list[int]) -> Iterator[dict]:
    for rank, row in enumerate(rows, 1):
        gaps = np.where(results[cohort.ids[row]].observed, faces.outward(_departure(cohort, results, row)), np.nan)
        figure = faces.heat_map(gaps, SIGNED.format("mm from the mean face"), "", Key.of(gaps))
        yield gallery.add(f"outlier{rank}", figure, name=cohort.ids[row])


def _asymmetry(gallery: _Gallery, faces: Faces, cohort: Cohort, limit: float) -> dict[str, Any]:
    mean, spread = cohort.gap_moments()
    return {
        "mean": gallery.add(
            "asymmetry_mean", faces.heat_map(mean, "mm beyond the other side", "", Key.of(mean, limit))
        ),
        "spread": gallery.add("asymmetry_sd", faces.heat_map(spread, "standard deviation, mm", "", Key.of(spread))),
        "scores": gallery.plot("asymmetry_scores", histogram(cohort.asymmetry, "Asymmetry of a face, mm")),
    }
