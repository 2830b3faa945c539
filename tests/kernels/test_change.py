import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import ConvexHull

from fastlm.change.frame import Frame
from fastlm.core.scan import Scan
from fastlm.geometry.transforms import compose, move, rotation
from fastlm_kernels.blend_vectors import blend_vectors
from fastlm_kernels.mode_slopes import mode_slopes
from fastlm_kernels.nearest_three import nearest_three
from fastlm_kernels.robust_equations import robust_equations
from fastlm_kernels.swept_volumes import swept_volumes
from fastlm_kernels.tied_sites import add_gaps, fill_band


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def drawn(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


def directions(rng, count):
    vectors = drawn(rng, count, 3)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_a_blend_is_scipys_product(rng):
    matrix, vectors = sparse.csr_array(drawn(rng, 20, 9) * (rng.random((20, 9)) < 0.3)), drawn(rng, 9, 3)
    assert np.allclose(blend_vectors(matrix.indptr, matrix.indices, matrix.data, vectors), matrix @ vectors, atol=1e-5)


def test_the_nearest_three_are_those_of_a_sort(rng):
    points, queries = drawn(rng, 60, 3), drawn(rng, 9, 3)
    assert (nearest_three(points, queries) == np.linalg.norm(points - queries[:, None], axis=2).argsort()[:, :3]).all()


def test_slopes_are_those_of_a_small_step(rng):
    points, normals, modes, step = drawn(rng, 7, 3), directions(rng, 7), drawn(rng, 7, 3, 4), rng.normal(0, 1e-4, 10)
    mode_slopes(points, normals, modes, slopes := np.empty((7, 10), np.float32))
    moved = move(compose(rotation(step[:3]), step[3:6]), points + modes @ step[6:])
    assert np.allclose(slopes @ step, ((moved - points) * normals).sum(axis=1), atol=1e-6)


def test_robust_equations_are_numpys(rng):
    rows, weights, starts = drawn(rng, 5, 30), np.abs(drawn(rng, 2, 30)), drawn(rng, 2, 4)
    robust_equations(rows, weights, starts, 1.5, systems := np.empty((2, 4, 5)), totals := np.empty(2))
    robust = weights / (1 + np.square((rows[4] - starts @ rows[:4]) / 1.5)) ** 2
    assert np.allclose(systems, np.einsum("mp,ip,jp->mij", robust, rows[:4], rows), atol=1e-4)
    assert np.allclose(totals, robust.sum(axis=1))


def test_a_closed_mesh_sweeps_what_it_gains(rng):
    hull = ConvexHull(vertices := directions(rng, 40))
    inward = np.linalg.det(vertices[hull.simplices]) < 0
    triangles, steps = np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices), drawn(rng, 40, 3) / 3
    swept_volumes(vertices, triangles, steps, volumes := np.zeros(40))
    assert volumes.sum() == pytest.approx(
        np.linalg.det((vertices + steps)[triangles]).sum() / 6 - hull.volume, abs=1e-4
    )


def test_the_band_is_that_of_the_whole_matrix(rng):
    normals, gaps, weights, slots = (
        directions(rng, 20),
        drawn(rng, 20),
        np.abs(drawn(rng, 20)),
        rng.integers(4, size=20),
    )
    add_gaps(normals, gaps, weights, slots, own := np.zeros((4, 3, 3)), pulls := np.zeros((4, 3)))
    ends, roots = np.array([[0, 3, -1, 2], [1, 1, 2, -1]]), rng.normal(size=(4, 3, 3))
    ties = roots @ roots.swapaxes(1, 2)
    fill_band(own, ends, ties, band := np.zeros((12, 9)))
    slopes, links = (np.eye(4)[slots, :, None] * normals[:, None]).reshape(20, 12), np.subtract(*np.eye(5, 4)[ends])
    whole = (slopes.T * weights) @ slopes + np.einsum("ea,eb,eij->aibj", links, links, ties).reshape(12, 12)
    assert np.allclose(pulls.ravel(), (gaps * weights) @ slopes, atol=1e-5)
    for offset in range(9):
        assert np.allclose(band[: 12 - offset, offset], whole.diagonal(-offset), atol=1e-5)


@pytest.mark.parametrize(("count", "meshed"), [(20_000, False), (1500, True)], ids=["a cloud", "a coarse mesh"])
def test_a_frame_gives_the_gaps_to_a_ball_and_none_past_its_edge(rng, count, meshed):
    ball, pose = 40 * directions(rng, count).astype(float), compose(rotation(rng.normal(size=3)), 500)
    triangles = ConvexHull(ball).simplices if meshed else None
    ball[ball[:, 2] < -10] = np.nan
    outward, heights = directions(rng, 200), rng.uniform(-6, 6, 200).astype(np.float32)
    points = outward * (40 - heights)[:, None]
    frame = Frame(Scan(move(np.linalg.inv(pose), ball), triangles), pose, points, 3.0)
    gaps, facing = frame.gaps(points, outward, far=True)
    on = outward[:, 2] > 0
    assert np.isfinite(gaps[on]).mean() > 0.95
    assert np.nanmax(np.abs(gaps - heights)[on]) < (0.5 if meshed else 0.1)
    assert (facing * outward).sum(axis=1)[on].min() > 0.97
    assert np.isnan(gaps[outward[:, 2] < -0.35]).all()
