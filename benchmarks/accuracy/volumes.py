"""CT and MRI."""

from dataclasses import replace
from itertools import product

import nibabel
import numpy as np

import fastlm
from benchmarks.accuracy import apart, percent, table
from benchmarks.real_scans import DATA
from fastlm.formats.volumes.dicom import read_series
from fastlm.geometry.transforms import compose, move
from tests.reference.phantoms import MIDDLE, Head, as_ct, as_mri, in_ras

SCAN = "cliniface.obj"  # no constant of the skin's extraction was chosen on it
GRIDS = (  # the voxels' size, the turn in degrees, and the order and the signs of the axes
    (0.5, (8, -12, 5), (2, 0, 1), (-1, 1, 1)),
    (1.0, (-15, 10, 20), (1, 0, 2), (1, 1, 1)),
    (2.0, (20, 5, -10), (0, 1, 2), (1, -1, -1)),
    ((0.8, 4.0, 0.8), (15, 0, 0), (0, 1, 2), (1, 1, -1)),
)
FINE_SHAPE, FACE = (260, 340, 400), (0, 0, -55)  # the finest grid holds only the face, as a cone-beam CT does


def volumes(bench, run):
    """How far a real scan's landmarks move when it is voxelised."""
    own = bench.detect(scan := fastlm.read_scan(DATA / "scans" / SCAN))
    head = Head.carved(move(own.pose, scan.vertices), scan.triangles, 0.8)
    truth, seen = in_ras(move(own.pose, own.landmarks.points)), [state == "seen" for state in own.visibility.values()]
    rows, names = {}, np.array(own.landmarks.names)[seen]
    for drilled, (kind, make, finish) in product([True, False], [("CT", Head.ct, as_ct), ("MRI", Head.mri, as_mri)]):
        values = make(replace(head, drilled=drilled))
        for number, (size, *grid) in enumerate(GRIDS):
            voxels, affine = head.sampled(
                values, size, FINE_SHAPE if size == 0.5 else None, *grid, FACE if size == 0.5 else MIDDLE
            )
            result = bench.detect(fastlm.scan_from_volume(finish(voxels, bench.rng(kind, number)), affine))
            shifts = apart(result.landmarks, truth)[seen]
            order = "mirrored" if np.linalg.det(affine) < 0 else "right-handed"
            sides = " x ".join(f"{side:g}" for side in np.ravel(size))
            figures = shifts.mean(), percent(shifts < 1), f"{shifts.max():.2f} `{names[shifts.argmax()]}`"
            rows.setdefault((kind, number), [kind, sides, order, result.status]).extend(figures)
    heading = "Volume | Voxels, mm | Order | Status | Mean | Within 1 mm, % | Largest"
    yield table(
        "volumes", f"{heading} | Undrilled: mean | Undrilled: within 1 mm, % | Undrilled: largest", rows.values()
    )


def cut(voxels, affine, point, direction):
    """The volume without its slices beyond a point, along the axis that is nearest to this direction."""
    along = direction @ affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    axis = np.abs(along).argmax()
    last = np.clip(round(move(np.linalg.inv(affine), point[None])[0, axis]), 0, voxels.shape[axis] - 1)
    kept = np.arange(last + 1) if along[axis] > 0 else np.arange(last, voxels.shape[axis])
    return voxels.take(kept, axis), affine @ compose(np.eye(3), kept[0] * np.eye(3)[axis])


def real_volumes(bench, run):
    """The real MRI, whole and with a smaller field of view."""
    image, series = nibabel.load(DATA / "volumes" / "head_t1.nii.gz"), read_series(DATA / "volumes" / "thick_slices")
    given = {
        "head_t1.nii.gz": (np.asarray(image.dataobj), image.affine),
        "thick_slices": (series.voxels, series.affine),
    }
    rows = []
    for name, volume in given.items():
        whole = bench.detect(fastlm.scan_from_volume(*volume))
        marks, (_, up, forward) = whole.landmarks, whole.pose[:3, :3]
        fields = {
            "As it is": volume,
            "Ends 5 mm below the nose": cut(*volume, marks["sn"] - 5 * up, -up),
            "Ends at the height of its tip": cut(*volume, marks["prn"], -up),
            "Ends 12 mm behind its tip": cut(*volume, marks["prn"] - 12 * forward, forward),
        }
        for field, part in fields.items():
            result = bench.detect(fastlm.scan_from_volume(*part))
            states = np.array(list(result.visibility.values()))
            shifts = apart(result.landmarks, marks)[states == "seen"]
            rows.append(
                (name, field, result.status, len(shifts), sum(states == "outside"), shifts.mean(), shifts.max())
            )
    yield table("real-volumes", "MRI | Field of view | Status | Seen | Outside | Mean shift | Largest", rows)


PARTS = volumes, real_volumes
