"""Learning an SFAM from labelled faces (sections II-B and III-A)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastlm.detection.sfam.appearance import KEPT_VARIANCE, geometry_patches, learn_appearance, texture_patches
from fastlm.detection.sfam.fitting import correlated
from fastlm.detection.sfam.initial_fit import initial_fit
from fastlm.detection.sfam.maps import Maps, skin_rows
from fastlm.geometry.pca import principal_modes
from fastlm.geometry.priors import pose_modes
from fastlm.model import BarycentricPoints, Model
from fastlm.model.features import Appearance, Sfam
from fastlm.model.layouts import SfamLayout
from fastlm_kernels.arrays import Bools, Floats

LAYOUT = SfamLayout()
KEPT_SHAPE = 0.995  # of the variance. At 95%, the modes that are left out would alone miss a landmark by 1 mm.
MOST_SHAPES, MOST_DEPARTURES = 100, 30
BASE_WORTH = 15  # scans: what the base model's knowledge of configurations counts for
POSE_SPREAD = (2.5, 0.04, 0.03)  # mm, radians and a fraction: what the pose estimator leaves
IN_SIGHT = 4.0  # mm: a label further behind the range map is hidden from the front
MOST_EMPTY = 0.4  # of a patch
FEWEST_TEXTURED = 5
FOLDS, TUNING_SCANS = 5, 60
BETA_FACTORS, ALPHA_FACTORS = (4, 16, 64), (0, 4, 16, 48)  # tried on the paper's ratio
USUAL_ERROR, USUAL_WORTH = 1.8, 4  # mm along an axis, and how many held-out scans that belief counts for


@dataclass(frozen=True, eq=False)
class Example:
    """One labelled face."""

    maps: Maps
    points: Floats  # (L, 3), in the maps' frame; where a label is missing, an estimate
    labelled: Bools  # (L,): the points that are labels, on bare skin
    fitted: (
        Floats  # (L + S, 3): the dense fit at the barycentric points and at `skin_rows`, once aligned with the template
    )
    departures: Floats  # (L, 3): from there to the labels; 0 where there is none


def train_sfam(examples: Sequence[Example], barycentric: BarycentricPoints, base: Model) -> Sfam:
    """An SFAM whose alpha, beta and errors are set on faces that were held out."""
    sfam = learn_sfam(examples, barycentric, base)
    trials: list[tuple[Sfam, Example]] = []
    for fold in range(min(FOLDS, len(examples)) if len(examples) > 1 else 0):
        if len(trials) < TUNING_SCANS:
            others = learn_sfam([one for row, one in enumerate(examples) if row % FOLDS != fold], barycentric, base)
            trials += [(others, one) for one in examples[fold::FOLDS][:TUNING_SCANS]]

    starts = [initial_fit(model, one.maps) for model, one in trials]

    def misses(balance: Floats) -> Floats:
        missed = np.full((len(trials), *sfam.errors.shape), np.nan)
        for row, ((model, one), start) in enumerate(zip(trials, starts, strict=True)):
            points = correlated(replace(model, balance=balance), one.maps, start)
            missed[row, one.labelled] = (points - one.points)[one.labelled]
        return missed

    def best(balances: list[tuple[float, float]]) -> tuple[Floats, Floats]:
        tried = [(balance, misses(balance)) for balance in np.array(balances, np.float32)]
        return min(tried, key=lambda pair: np.nansum(np.linalg.norm(pair[1], axis=2)))

    # The paper's ratio: with it, a term of perfect correlations weighs as much as the prior does on average.
    ratio = len(sfam.modes) / max(sfam.frontal.sum(), 1)
    balance, missed = best([(0, ratio * factor) for factor in BETA_FACTORS])
    if sfam.texture is not None:
        balance = best([(ratio * factor, balance[1]) for factor in ALPHA_FACTORS])[0]
    squares = np.nansum(np.minimum(missed**2, (3 * USUAL_ERROR) ** 2), axis=0) + USUAL_WORTH * USUAL_ERROR**2
    errors = np.sqrt(squares / (np.isfinite(missed).sum(axis=0) + USUAL_WORTH))
    return replace(
        sfam, balance=balance, errors=errors.astype(np.float32), texture=sfam.texture if balance[0] else None
    )


def learn_sfam(examples: Sequence[Example], barycentric: BarycentricPoints, base: Model) -> Sfam:
    """The three linear models, with a balance and errors that are yet to be set."""
    mean, modes = _configurations(examples, barycentric, base)
    labelled, known = np.array([one.labelled for one in examples]), np.array([_shown(one) for one in examples])
    frontal = 2 * known.sum(axis=0) > labelled.sum(axis=0)
    known &= frontal
    geometry = learn_appearance(np.array([geometry_patches(one.maps, one.points, LAYOUT) for one in examples]), known)
    errors, balance = np.full((len(frontal), 3), USUAL_ERROR, np.float32), np.array([0, 1], np.float32)
    return Sfam(
        LAYOUT,
        barycentric,
        mean,
        modes,
        frontal.astype(np.float32),
        errors,
        balance,
        geometry,
        _texture(examples, known),
    )


def _texture(examples: Sequence[Example], known: Bools) -> Appearance | None:
    rows = [row for row, one in enumerate(examples) if one.maps.intensity is not None]
    if len(rows) < FEWEST_TEXTURED:
        return None
    return learn_appearance(
        np.array([texture_patches(examples[row].maps, examples[row].points, LAYOUT) for row in rows]), known[rows]
    )


def _shown(example: Example) -> Bools:
    """The labels whose patches the front view shows."""
    maps, points = example.maps, example.points
    empty = (maps.range_grids(points, LAYOUT.patch, LAYOUT.relief) == -LAYOUT.relief).mean(axis=(1, 2))
    return example.labelled & ~(maps.depth_at(points) - points[:, 2] > IN_SIGHT) & (empty < MOST_EMPTY)


def _configurations(examples: Sequence[Example], barycentric: BarycentricPoints, base: Model) -> tuple[Floats, Floats]:
    """The mean and the modes, which lean on the base's shape model. The first seven are a small change of pose."""
    skin, total = skin_rows(base.template), len(examples) + BASE_WORTH
    aligned = np.array([one.fitted for one in examples])
    dense = np.concatenate([base.template.vertices[None], base.shape.modes, base.shape.expressions]).swapaxes(0, 1)
    usual = np.concatenate([barycentric.on(dense), dense[skin]]).swapaxes(0, 1)
    mean = (aligned.sum(axis=0) + BASE_WORTH * usual[0]) / total
    shapes = np.concatenate([aligned - mean, np.sqrt(BASE_WORTH) * usual[1:]]) / np.sqrt(total)
    # Kept apart from the shapes, so that a rater's slips are not learned as something that the skin foretells.
    departures = np.pad([one.departures for one in examples], [(0, 0), (0, len(skin)), (0, 0)]) / np.sqrt(total)
    modes = [
        pose_modes(mean, *POSE_SPREAD),
        principal_modes(shapes, MOST_SHAPES, KEPT_SHAPE),
        principal_modes(departures, MOST_DEPARTURES, KEPT_VARIANCE),
    ]
    return mean.astype(np.float32), np.concatenate(modes).astype(np.float16)
