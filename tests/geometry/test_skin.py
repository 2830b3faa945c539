import numpy as np
import pytest
from scipy import ndimage

import fastlm
from fastlm.geometry.transforms import compose, move
from tests.reference.phantoms import LOW, TO_RAS, as_ct, as_mri, coarse_ct, mean_head

FACE = ["en_l", "en_r", "ex_l", "ex_r", "n", "prn", "sn", "al_l", "al_r", "ch_l", "ch_r"]


def off_skin(scan):
    """Each vertex's distance in mm from the true head's surface. The throat is wide open below, and so is lined."""
    head = mean_head()[0]
    inside = head.filled > 0.5
    signed = (ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside)) * head.step
    points = move(np.linalg.inv(TO_RAS), scan.vertices)
    places = (points[(np.hypot(points[:, 0], points[:, 2] + 90) > 16) | (points[:, 1] > 10)] - LOW) / head.step
    return np.abs(ndimage.map_coordinates(signed, places.T, order=1, mode="nearest"))


def face_error(scan):
    found, truth = fastlm.detect(scan).landmarks, mean_head()[1]
    return np.mean([np.linalg.norm(found[name] - truth[name]) for name in FACE])


def test_ct_gives_the_outer_skin_alone_facing_out():
    scan = fastlm.scan_from_volume(*coarse_ct())
    distances = off_skin(scan)
    assert np.median(distances) < 1 and np.mean(distances > 10) < 0.005  # the cradle stays where it touches
    corners = scan.vertices[scan.triangles] - scan.vertices.mean(axis=0)
    assert 2e6 < np.linalg.det(corners).sum() / 6 < 6e6


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 2, 2), (1, 4, 1)])
def test_ct_puts_the_skin_of_a_ball_on_its_radius(spacing):
    away = np.sqrt(sum(np.square(axis - 47.5) for axis in np.ogrid[:96, :96, :96]))
    blocks = np.clip(35.5 - away, 0, 1).reshape(np.ravel([(96 // side, side) for side in spacing]))
    voxels = as_ct(1040 * blocks.mean(axis=(1, 3, 5)), np.random.default_rng(0))
    vertices = fastlm.scan_from_volume(voxels, compose(np.diag(spacing), np.divide(spacing, 2) - 48)).vertices
    assert np.linalg.norm(vertices, axis=1).mean() == pytest.approx(35, abs=0.05)


def test_mri_keeps_a_faint_nose_and_drops_a_ghost():
    head = mean_head()[0]
    voxels, affine = head.sampled(head.mri(nose=0.25), 2.0, turn=(0, 15, 10), order=(2, 0, 1))
    scan = fastlm.scan_from_volume(as_mri(voxels, np.random.default_rng(1), ghost=0.08), affine)
    assert np.linalg.norm(scan.vertices - mean_head()[1]["prn"], axis=1).min() < 4  # two voxels; a lost nose is 15 mm
    assert np.mean(off_skin(scan) > 6) < 0.02 and face_error(scan) < 2


@pytest.mark.parametrize("padding, offset", [(-3024, 0), (0, 0), (0, 1600), (-1000, None)])
def test_the_wall_of_a_round_field_of_view_is_not_skin(padding, offset):
    head = mean_head()[0]
    voxels, affine = head.sampled(head.ct(), 2.0, (85, 75, 85), middle=(0, -5, -62))
    voxels = as_ct(voxels, np.random.default_rng(2))
    voxels = np.where(voxels < -900, np.int16(-1000), voxels) if offset is None else voxels + np.int16(offset)
    across, _, along = np.ogrid[-42:43, :1, -42:43]
    scan = fastlm.scan_from_volume(np.where(np.hypot(across, along) > 39, np.int16(padding), voxels), affine)
    assert np.mean(off_skin(scan) > 6) < 0.03 and len(scan.vertices) > 5000


def test_unit_offset_and_memory_order_do_not_matter():
    voxels, affine = coarse_ct()
    plain = fastlm.scan_from_volume(voxels, affine).vertices
    flipped = affine @ compose(np.diag([1, 1, -1]), [0, 0, voxels.shape[2] - 1])
    for other in (
        (voxels + 1024, affine),
        (np.asfortranarray(voxels).astype(">i2"), affine),
        (voxels[:, :, ::-1], flipped),
    ):
        assert fastlm.scan_from_volume(*other).vertices.mean(axis=0) == pytest.approx(plain.mean(axis=0), abs=0.3)


@pytest.mark.parametrize("kind", ["mask", "labels", "NaN"])
def test_masks_and_blanked_backgrounds(kind):
    head = mean_head()[0]
    filled, affine = head.sampled(head.filled, 2.5)
    voxels = {
        "mask": filled > 0.5,
        "labels": (filled > 0.5) * np.where(ndimage.binary_erosion(filled > 0.5, iterations=2), 30, 1).astype("u1"),
        "NaN": np.where(filled > 0, filled, np.nan),
    }[kind]
    distances = off_skin(fastlm.scan_from_volume(voxels, affine))
    assert np.median(distances) < 0.8 and distances.max() < 6


def test_a_volume_with_no_head_says_so():
    noise = np.random.default_rng(3).integers(0, 99, (40, 40, 40), np.int16)
    for voxels in noise, 0 * noise, np.full(noise.shape, np.nan, np.float32):
        with pytest.raises(fastlm.NoFaceError, match="no face found"):
            fastlm.detect(fastlm.scan_from_volume(voxels, np.diag([3.0, 3, 3, 1])))


@pytest.mark.parametrize(
    "shape, affine, cause",
    [
        ((20, 20), np.eye(4), "three axes"),
        ((20, 20, 20), np.eye(3), "4 by 4"),
        ((20, 20, 20), np.diag([1, 1, 0, 1]), "voxels measure"),
        ((20, 20, 20), compose(np.ones((3, 3))), "one plane"),
    ],
)
def test_impossible_volumes_are_refused(shape, affine, cause):
    with pytest.raises(fastlm.ScanError, match=cause):
        fastlm.scan_from_volume(np.zeros(shape), affine)
