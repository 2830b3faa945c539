"""The shipped model's SFAM and occlusion classifier."""

from dataclasses import replace

import numpy as np

from fastlm.detection.pipeline import fit_face
from fastlm.detection.pose.face import Face, find_face
from fastlm.detection.quality.occlusion import occlusion_features
from fastlm.detection.sfam.learning import Example, train_sfam
from fastlm.detection.sfam.maps import front_maps, skin_rows
from fastlm.detection.sfam.neighbours import learn_classifier
from fastlm.detection.sfam.similarity import learn_regions, pooling_of
from fastlm.geometry.transforms import move
from fastlm.model import BarycentricPoints, Model
from fastlm.model.features import UNOCCLUDED, Regions
from fastlm.model.layouts import RegionsLayout, SfamLayout
from fastlm.parallel.workers import Workers
from fastlm.recipe.population import Population
from fastlm.simulation import RIGS, Scanner, Simulated, random_scanner, scan_head
from fastlm.simulation.capture import COVERED
from fastlm.simulation.colour import paint
from fastlm_kernels.arrays import Floats

FEATURES, OCCLUSIONS = 1101, 1102  # streams of random numbers, apart from those of `samples`
FEATURE_SCANS, OCCLUSION_SCANS = 400, 1200  # at an effort of 1
# Landmarks that show from the front and have some shape or colour of their own. A name with # is a pair.
LANDMARKS = "g n prn sn ls sts sti li sl pg scm_# sci_# en_# ex_# ps_# pi_# al_# sbal_# cph_# ch_# nl_#"
REGIONS = "se prn sto pg sci_# pi_# chk_# ch_#"
# Each occluder's class and its share of the scans. Hair counts only where it hides an eye.
CLASSES = {
    None: (UNOCCLUDED, 0.34),
    "hand over eye": ("eye", 0.17),
    "hair": ("eye", 0.06),
    "hand over mouth": ("mouth", 0.13),
    "scarf": ("mouth", 0.04),
    "mask": ("mouth", 0.04),
    "glasses": ("glasses", 0.22),
}
HARD_SHARE, BEARDED_SHARE, MODELLED_SHARE = 0.2, 0.12, 0.08
HINTS, HINT_ERROR = 6, 3.0  # points, and mm along each axis
LOST = 12.0  # mm: a face that is found this far from the truth teaches nothing


def add_features(model: Model, population: Population, workers: Workers, effort: float = 1.0) -> Model:
    """The model with an SFAM and a classifier, which are learned through its own pose estimator and fit."""
    barycentric, centres = _named(model, LANDMARKS), _named(model, REGIONS)
    scans = range(max(round(FEATURE_SCANS * effort), 32))
    samples = [one for one in workers.map(_feature_sample, scans, (model, population, barycentric, centres)) if one]
    regions = learn_regions(
        np.array([patches for _, patches in samples]), centres.on(model.template.vertices), RegionsLayout()
    )
    sfam = train_sfam([example for example, _ in samples], barycentric, model)
    scans = range(max(round(OCCLUSION_SCANS * effort), 64))
    rows = [one for one in workers.map(_occlusion_sample, scans, (model, population, regions)) if one]
    features, classes, shares = zip(*rows, strict=True)
    return replace(
        model, sfam=sfam, classifier=learn_classifier(regions, np.array(features), classes, np.array(shares))
    )


def true_class(simulated: Simulated, occlusion: str | None) -> str:
    """The class of a scan that was made with this occluder."""
    covered = dict(zip(simulated.landmarks.names, simulated.visibility == COVERED, strict=True))
    harmless = occlusion == "hair" and not (covered["ps_l"] or covered["ps_r"])
    return UNOCCLUDED if harmless else CLASSES[occlusion][0]


def _named(model: Model, names: str) -> BarycentricPoints:
    barycentric = model.landmark_set("farkas")
    spelled = dict.fromkeys(name.replace("#", side) for name in names.split() for side in "lr")
    return barycentric.take([barycentric.names.index(name) for name in spelled])


def _found(simulated: Simulated, model: Model, rng: np.random.Generator) -> Face:
    """The face as pose estimation leaves it. Rough hints spare the search, which would take most of the time."""
    places = model.template.vertices[:: len(simulated.dense) // HINTS]
    rough = move(np.linalg.inv(simulated.pose), places + rng.normal(0, HINT_ERROR, places.shape))
    return find_face(simulated.scan, model.pose_estimator, (rough, places))


def _feature_sample(
    shared: tuple[Model, Population, BarycentricPoints, BarycentricPoints], number: int
) -> tuple[Example, Floats] | None:
    """A bare face with its true landmarks, and its patches at the regions' centres."""
    model, population, barycentric, centres = shared
    rng = np.random.default_rng([FEATURES, number])
    simulated = paint(population.any_scan(rng, hard=False), rng)
    face = _found(simulated, model, rng)
    dense, aligned = move(face.pose, simulated.dense), move(simulated.pose, simulated.dense)
    if np.linalg.norm(dense - aligned, axis=1).mean() > LOST:
        return None
    maps, points = front_maps(face, SfamLayout.view, simulated.scan), barycentric.on(dense)
    bare = barycentric.on(simulated.dense_visibility == COVERED) < 0.5
    fitted = np.concatenate([barycentric.on(aligned), aligned[skin_rows(model.template)]])
    patches = front_maps(face, RegionsLayout.view).range_grids(
        centres.on(dense), RegionsLayout.patch, RegionsLayout.relief
    )
    return Example(maps, points, bare, fitted, 0 * points), patches


def _occlusion_sample(shared: tuple[Model, Population, Regions], number: int) -> tuple[Floats, str, Floats] | None:
    """A scan's features, its class, and how much of each region is covered."""
    model, population, regions = shared
    rng = np.random.default_rng([OCCLUSIONS, number])
    occlusion = list(CLASSES)[rng.choice(len(CLASSES), p=[share for _, share in CLASSES.values()])]
    scanner = random_scanner(rng, hard=rng.random() < HARD_SHARE)
    simulated = scan_head(
        population.anyone(rng),
        Scanner(RIGS["round"], modelled=True) if rng.random() < MODELLED_SHARE else scanner,
        rng,
        hair=rng.random() < 0.7,
        beard=rng.random() < BEARDED_SHARE,
        clothes=False,
        occlusion=occlusion,
    )
    fit = fit_face(_found(simulated, model, rng), model)
    if np.linalg.norm(move(fit.face.pose, simulated.dense) - fit.points, axis=1).mean() > LOST:
        return None
    rows, pooling = pooling_of(regions, model.template)
    features = occlusion_features(fit, model, regions)
    return features, true_class(simulated, occlusion), (simulated.dense_visibility[rows] == COVERED) @ pooling
