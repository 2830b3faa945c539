"""CT and MRI."""

import numpy as np

import fastlm
from benchmarks.accuracy import apart, percent, table
from benchmarks.real_scans import DATA
from fastlm.geometry.transforms import move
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
    """How far a real scan's landmarks move when it is voxelised, and what becomes of the real MRI."""
    own = bench.detect(scan := fastlm.read_scan(DATA / "scans" / SCAN))
    head = Head.carved(move(own.pose, scan.vertices), scan.triangles, 0.8)
    truth, seen = in_ras(move(own.pose, own.landmarks.points)), [state == "seen" for state in own.visibility.values()]
    rows = []
    for kind, make, finish in ("CT", head.ct, as_ct), ("MRI", head.mri, as_mri):
        values = make()
        for number, (size, *grid) in enumerate(GRIDS):
            voxels, affine = head.sampled(
                values, size, FINE_SHAPE if size == 0.5 else None, *grid, FACE if size == 0.5 else MIDDLE
            )
            result = bench.detect(fastlm.scan_from_volume(finish(voxels, bench.rng(kind, number)), affine))
            shifts = apart(result.landmarks, truth)[seen]
            order = "mirrored" if np.linalg.det(affine) < 0 else "right-handed"
            sides = " x ".join(f"{side:g}" for side in np.ravel(size))
            rows.append((kind, sides, order, result.status, shifts.mean(), percent(shifts < 1), shifts.max()))
    yield table("volumes", "Volume | Voxels, mm | Order | Status | Mean | Within 1 mm, % | Largest", rows)

    rows = []
    for name in "head_t1.nii.gz", "thick_slices":
        result = bench.detect(DATA / "volumes" / name)
        states = list(result.visibility.values()) if result else []
        rows.append((name, result.status if result else "no face", states.count("seen"), states.count("outside")))
    yield table("real-volumes", "MRI | Status | Landmarks seen | Outside the field of view", rows)


PARTS = (volumes,)
