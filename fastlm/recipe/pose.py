"""Training the pose estimator."""

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import expit

from fastlm.detection.pose.refinement import corrected, mean_portrait, portrait_view
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.range_map import range_map
from fastlm.model import Network, PoseEstimator, Template
from fastlm.recipe.learning import Learner
from fastlm.recipe.samples import FAR, KEPT_SPACING, NEAR, POSE, POSE_LAYOUT, PoseSample, pose_errors
from fastlm_kernels.arrays import Floats
from fastlm_kernels.portraits import portraits
from fastlm_kernels.splat_map import splat_maps

PORTRAIT, PIVOT = portrait_view(POSE_LAYOUT.mask), np.array(POSE_LAYOUT.pivot)
SCORER_BATCH, REFINER_BATCH = 512, 192
MIRROR = np.diag([-1.0, 1, 1, 1])
RESTART = 0.35  # the chance that a pose is dropped after a step, and not refined further


def learn_pose_estimator(template: Template, samples: list[PoseSample], effort: float) -> PoseEstimator:
    rng = np.random.default_rng(POSE)
    scorer = _learn_scorer(samples, int(24_000 * effort) + 1, rng)
    mask = range_map(Mesh(template.vertices, template.triangles), POSE_LAYOUT.mask)
    return PoseEstimator(
        POSE_LAYOUT, mask, scorer, _learn_refiner(samples, scorer, mask, int(24_000 * effort) + 1, rng)
    )


def _learn_scorer(samples: list[PoseSample], steps: int, rng: np.random.Generator) -> Network:
    inputs = np.concatenate([one.inputs for one in samples])
    labels = np.concatenate([one.errors for one in samples]) < FAR
    learner = Learner(
        inputs[None, rng.integers(len(inputs), size=5000)].astype(np.float32), (96, 48, 1), steps, rng, 3e-3
    )
    for _ in range(steps):
        rows = rng.integers(len(inputs), size=SCORER_BATCH)
        learner.backward(expit(learner.forward(inputs[None, rows].astype(np.float32))) - labels[rows, None])
    return learner.network()


def _learn_refiner(
    samples: list[PoseSample], scorer: Network, mask: Floats, steps: int, rng: np.random.Generator
) -> Network:
    """The refiner follows its own corrections for a few steps, so that it meets the false faces that it would find."""
    starts = [_starts(one, scorer) for one in samples]
    numbers, poses = np.zeros(REFINER_BATCH, int), np.zeros((REFINER_BATCH, 4, 4))

    def restart(slots: np.ndarray) -> None:
        numbers[slots] = rng.integers(len(samples), size=len(slots))
        jitter = rng.normal(size=(len(slots), 7)) * rng.uniform(0.1, 1.4, (len(slots), 1))
        for row, slot in enumerate(slots):
            if samples[numbers[slot]].has_face and rng.random() < 0.45:
                poses[slot] = np.eye(4)
            else:
                poses[slot] = starts[numbers[slot]][rng.integers(len(starts[numbers[slot]]))]
                jitter[row] *= 0.4
        poses[slots] = corrected(poses[slots], jitter, POSE_LAYOUT)

    def look() -> tuple[Floats, Floats]:
        """The portraits, half of them mirrored, and the signs that mirror each one's correction."""
        flipped = rng.random(REFINER_BATCH) < 0.5
        seen = np.where(flipped[:, None, None], MIRROR @ poses, poses)
        strides = np.rint(
            (rng.uniform(4.6, 7.6, REFINER_BATCH) / KEPT_SPACING / np.linalg.norm(poses[:, 0, :3], axis=1)) ** 2
        )
        views, splats = (
            (PORTRAIT.matrix[:3] @ seen).astype(np.float32),
            np.zeros((REFINER_BATCH, 2, *PORTRAIT.shape), np.float32),
        )
        for slot, stride in enumerate(strides.clip(1, 50).astype(int).tolist()):
            points = samples[numbers[slot]].points
            rows = np.arange(slot % stride, len(points), stride)
            splat_maps(points.take(rows, axis=0), views[slot : slot + 1], splats[slot : slot + 1])
        return portraits(splats, mean_portrait(mask, POSE_LAYOUT))[None], np.where(
            flipped[:, None], [1, -1, -1, -1, 1, 1, 1], 1
        )

    restart(np.arange(REFINER_BATCH))
    learner = Learner(np.concatenate([look()[0] for _ in range(5)], axis=1), (224, 128, 8), steps, rng, 1.5e-3)
    for _ in range(steps):
        inputs, signs = look()
        outputs = learner.forward(inputs)[0]
        errors = np.where([samples[number].has_face for number in numbers], pose_errors(poses), np.inf)
        miss = outputs[:, 1:] - signs * _corrections(poses)
        gradient = np.empty_like(outputs)
        gradient[:, 0] = (expit(outputs[:, 0]) - (errors < NEAR)) * ((errors < NEAR) | (errors > FAR)) * 2
        gradient[:, 1:] = miss / np.sqrt(0.05 + (miss * miss).sum(axis=1, keepdims=True)) * (errors < FAR)[:, None]
        poses[:] = corrected(poses, signs * outputs[:, 1:], POSE_LAYOUT)
        # A false face that still convinces is followed for longer.
        chance = np.where(errors > FAR, np.where(outputs[:, 0] > -3, 0.15, 0.9), np.where(errors < 6, 0.8, RESTART))
        restart(np.flatnonzero(rng.random(REFINER_BATCH) < chance))
        learner.backward(gradient[None])
    return learner.network()


def _starts(one: PoseSample, scorer: Network) -> Floats:
    """The proposals that the scorer likes, right and wrong."""
    order = np.argsort(-scorer(one.inputs[None].astype(np.float32))[0, :, 0])
    wrong = one.errors[order] > FAR
    return one.poses[np.concatenate([order[wrong][:12], order[~wrong][:6]])]


def _corrections(poses: Floats) -> Floats:
    """The corrections (k, 7) that undo poses (k, 4, 4)."""
    back = np.linalg.inv(poses)
    scales = np.linalg.norm(back[:, 0, :3], axis=1)
    turns = Rotation.from_matrix(back[:, :3, :3] / scales[:, None, None]).as_rotvec()
    return (
        np.column_stack([turns, back[:, :3, :3] @ PIVOT + back[:, :3, 3] - PIVOT, np.log(scales)]) / POSE_LAYOUT.units
    )
