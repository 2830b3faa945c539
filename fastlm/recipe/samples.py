"""Simulated scans, each reduced to what the pose estimator or the regressors learn from."""

from dataclasses import dataclass

import numpy as np

from fastlm.core.scan import Scan
from fastlm.detection.pose.candidates import candidates, poses_at
from fastlm.detection.pose.face import cut_out
from fastlm.detection.pose.refinement import corrected
from fastlm.detection.pose.sampling import Surface
from fastlm.geometry.mesh import Mesh, join
from fastlm.geometry.range_map import draw, range_maps, sample
from fastlm.geometry.transforms import move, scale_of
from fastlm.geometry.view import View
from fastlm.model import BarycentricPoints
from fastlm.model.layouts import PoseLayout, RegressionLayout
from fastlm.recipe.population import Population
from fastlm.simulation.capture import COVERED, INVENTED, Simulated
from fastlm.simulation.damage import TRAINED, damaged
from fastlm.simulation.faceless import FACELESS, faceless
from fastlm.simulation.head import Head
from fastlm.simulation.occluders import hand_over
from fastlm_kernels.arrays import Floats, Ints

POSE_LAYOUT, REGRESSION_LAYOUT = PoseLayout(), RegressionLayout()
SECTORS = POSE_LAYOUT.sectors
# Each use of simulated scans has a stream of random numbers of its own, so no figure is measured on a training scan.
SHAPES, POSE, REGRESSION, CALIBRATION, CORRECTION = range(1001, 1006)
CAPTURES = {"clinic": 0.56, "hard": 0.28, "device": 0.16}
BUSTS, DAMAGED = 0.08, 0.55  # shares of the scans, and of their copies
POSE_EVERY, FACELESS_SHARE, HANDS = 3, 0.5, 1  # the pose estimator needs fewer scans
POSE_ERROR = np.array([0.25, 0.25, 0.2, 0.15, 0.15, 0.15, 0.22])  # what it leaves, in its refiner's units
DEPTH_STEP, NO_DEPTH = 1 / 128, -32768  # range maps are kept as 16-bit integers
KEPT_SPACING = 4.2  # mm: the densest points that the refiner meets
# Points whose displacement measures a pose's error.
CORNERS = np.array([[0, 0, 0], [45, 33, -42], [-45, 33, -42], [0, -65, -22], [0, 55, -20]], np.float64)
NEAR, FAR = 24.0, 42.0  # mm of pose error: the refiner should recover from the first, and the second is no face


@dataclass(frozen=True, eq=False)
class RegressionSample:
    maps: Ints  # (views, rows, columns)
    points: Floats  # (L, 3): the targets
    no_skin: Floats  # (L, 2): whether each is covered, and whether the surface there is made up


@dataclass(frozen=True, eq=False)
class PoseSample:
    points: Floats  # (n, 3), in the working frame
    has_face: bool
    inputs: Floats  # (m, inputs): the scorer's
    errors: Floats  # (m,): the pose error of each
    poses: Floats  # (m, 4, 4): from the points


def pose_errors(poses: Floats) -> Floats:
    """How far poses (..., 4, 4) are from the identity, in mm."""
    moved = CORNERS @ poses[..., :3, :3].swapaxes(-1, -2) + poses[..., None, :3, 3]
    return np.linalg.norm(moved - CORNERS, axis=-1).mean(axis=-1)


def any_capture(population: Population, head: Head, rng: np.random.Generator) -> Simulated:
    """A scan from the mix that every stage trains on: a clinic's, a hard one, or a device's."""
    kind = rng.choice(list(CAPTURES), p=list(CAPTURES.values()))
    return population.any_scan(rng, hard=kind == "hard", device=kind == "device", bust=rng.random() < BUSTS, head=head)


def any_damage(made: Simulated, population: Population, rng: np.random.Generator) -> Simulated:
    return damaged(made, rng.choice(list(TRAINED), p=list(TRAINED.values())), population.lips, rng)


def samples_of(
    shared: tuple[Population, BarycentricPoints], number: int
) -> tuple[list[RegressionSample], list[PoseSample]]:
    """One scan, and altered copies of it, which cost far less than scans."""
    population, targets = shared
    rng = np.random.default_rng([REGRESSION, number])
    head = population.anyone(rng)
    made = any_capture(population, head, rng)
    others = [damaged(made, "reshaped", population.lips, rng) for _ in range(2)]
    others = [any_damage(one, population, rng) if rng.random() < DAMAGED else one for one in others]
    regression = [_regression_sample(one, targets, rng) for one in (made, *others)]
    if number % POSE_EVERY:
        return regression, []
    cut = damaged(made, "cut", population.lips, rng)
    meshes = [
        Mesh.of(move(one.pose, one.scan.vertices), np.asarray(one.scan.triangles)) for one in (made, others[0], cut)
    ]
    meshes += [_with_hand(meshes[0], head, rng) for _ in range(HANDS)]  # hands mislead the most
    pose = [
        _pose_sample(Scan(mesh.vertices, mesh.triangles), True, rng) for mesh in meshes if len(mesh.triangles) > 500
    ]
    if rng.random() < FACELESS_SHARE:
        pose.append(_pose_sample(faceless(rng.choice(FACELESS), head, rng), False, rng))
    return regression, pose


def _regression_sample(made: Simulated, targets: BarycentricPoints, rng: np.random.Generator) -> RegressionSample:
    pose = corrected(made.pose[None], rng.normal(0, POSE_ERROR * rng.uniform(0.3, 1.3))[None], POSE_LAYOUT)[0]
    head = cut_out(made.scan.vertices, np.asarray(made.scan.triangles), pose, POSE_LAYOUT)[0]
    steps = np.clip(np.rint(range_maps(head, REGRESSION_LAYOUT.views) / DEPTH_STEP), NO_DEPTH + 1, -NO_DEPTH - 1)
    steps[np.isnan(steps)] = NO_DEPTH
    no_skin = targets.on(np.equal.outer(made.dense_visibility, [COVERED, INVENTED]).astype(np.float32))
    return RegressionSample(steps.astype(np.int16), move(pose, targets.on(made.dense)).astype(np.float32), no_skin)


def _with_hand(mesh: Mesh, head: Head, rng: np.random.Generator) -> Mesh:
    """Mostly without what the hand hides from one camera, its own back included."""
    hand = hand_over(rng.choice(["eye", "mouth"]), head, rng)
    hand = Mesh.of(hand.vertices + rng.normal(0, 5, 3), hand.triangles)
    both, view = join([mesh, hand]), View(rng.normal(0, 15), rng.normal(-10, 10), (0, 0, 0), (160, 160), 3.0)
    occluder, own = sample(draw(hand, view), view, both.vertices)
    hidden = (occluder > own + 5) & (rng.random() < 0.8)
    return Mesh(both.vertices, both.triangles[~hidden[both.triangles].all(axis=1)])


def _pose_sample(scan: Scan, has_face: bool, rng: np.random.Generator) -> PoseSample:
    surface = Surface.of(scan)
    inputs, errors, poses = [], [], []
    # Twice near the true scale, where the search must succeed, and once at any scale, where it must not be misled.
    for area in (*surface.area * 2 ** rng.uniform(-0.6, 0.6, 2), np.exp(rng.uniform(np.log(1e4), np.log(8e5)))):
        points, normals, to_points = surface.thinned(area, POSE_LAYOUT.spacing)
        tips, frames, turned = candidates(points, normals, POSE_LAYOUT, 30, max(len(points) // 12, 1))
        tried = (
            poses_at(
                tips.repeat(SECTORS, axis=0),
                frames.repeat(SECTORS, axis=0),
                np.tile(np.arange(SECTORS), len(tips)),
                SECTORS,
            )
            @ to_points
        )
        error = pose_errors(tried) if has_face else np.full(len(tried), np.inf)
        # A profile has no good candidate, so its best ones must do.
        near, far = (
            np.flatnonzero(error < np.clip(error.min(initial=np.inf) + 4, NEAR, FAR - 3)),
            np.flatnonzero(error > FAR),
        )
        if not 0.7 < scale_of(to_points) < 1.4:
            near = near[:0]
        # The highest peaks come first, and mislead the most.
        rows = np.concatenate(
            [near[np.argsort(error[near])[:4]], far[(rng.random(30) ** 2 * len(far)).astype(int)] if len(far) else far]
        )
        inputs.append(turned.reshape(len(tried), -1)[rows].astype(np.float16))
        errors.append(error[rows])
        poses.append(tried[rows])
    points, _, to_points = surface.thinned(surface.area, KEPT_SPACING)
    kept = move(np.linalg.inv(to_points), points).astype(np.float32)
    return PoseSample(
        kept, has_face, np.concatenate(inputs), np.concatenate(errors), np.concatenate(poses).astype(np.float32)
    )
