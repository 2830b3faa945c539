"""CT and MRI: from voxels or a file to the result."""

from functools import cache

import nibabel
import numpy as np
import pytest

import fastlm
from benchmarks.real_scans import DATA
from benchmarks.timing import Guest
from fastlm.geometry.transforms import compose, move
from tests.reference import phantoms
from tests.reference.volume_files import write_nifti, write_nrrd, write_series

WRITERS = {
    "ct.nii.gz": write_nifti,
    "ct.nrrd": write_nrrd,
    "dicom": write_series,
}


@cache
def cubed(kind):
    """256 voxels of 1 mm each way, their affine, and a level between air and skin for the peer."""
    if kind == "real MRI":
        image = nibabel.load(DATA / "volumes" / "head_t1.nii.gz")
        margins = 256 - np.array(image.shape)
        return np.pad(image.dataobj, [(0, margin) for margin in margins]), image.affine, 35
    scan = fastlm.read_scan(DATA / "scans" / "cliniface.obj")
    head = phantoms.Head.carved(move(fastlm.detect(scan).pose, scan.vertices), scan.triangles, 1.0)
    voxels, affine = head.sampled(head.ct(), 1.0, (256, 256, 256))
    return phantoms.as_ct(voxels, np.random.default_rng(0)), affine, -500


@pytest.mark.parametrize("volume", ["voxelised CT", "real MRI"])
@pytest.mark.beside("scikit-image")
def test_volumes(race, peer, data, volume):
    voxels, affine, level = cubed(volume)

    def by_marching_cubes():
        points, triangles = peer.marching_cubes(voxels, level)[:2]
        return fastlm.detect(fastlm.Scan(move(affine, points), triangles), units="mm")

    ours = lambda: fastlm.detect(fastlm.scan_from_volume(voxels, affine))  # noqa: E731
    race(ours, rounds=3, **{"scikit-image": by_marching_cubes})


@pytest.mark.parametrize("file", WRITERS)
@pytest.mark.beside(side=(256, 512))
def test_volume_files(race, data, tmp_path, side, file):
    voxels, affine, _ = cubed("voxelised CT")
    for axis in range(3):
        voxels = voxels.repeat(side // 256, axis)
    affine = affine @ compose(np.eye(3) * 256 / side)
    race(Guest("fastlm:detect", WRITERS[file](voxels, affine, tmp_path / file)), rounds=1)
