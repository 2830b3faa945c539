import numpy as np
import pytest
from scipy import ndimage, sparse

from fastlm_kernels.block_means import block_means
from fastlm_kernels.components import label_runs, label_vertices
from fastlm_kernels.dilate import dilate
from fastlm_kernels.snap_to_level import snap_to_level


def same_partition(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


@pytest.mark.parametrize("seed", range(5))
def test_block_means_with_short_last_blocks(seed):
    rng = np.random.default_rng(seed)
    voxels, factors = rng.integers(-999, 999, rng.integers(1, 12, 3), np.int16), rng.integers(1, 5, 3)
    for index, mean in np.ndenumerate(block_means(voxels, factors)):
        assert mean == pytest.approx(voxels[tuple(map(slice, index * factors, (np.add(index, 1)) * factors))].mean())


@pytest.mark.parametrize("seed", range(5))
def test_dilating_agrees_with_a_distance_transform(seed):
    rng = np.random.default_rng(seed)
    mask, steps = rng.random(rng.integers(2, 25, 3)) < 0.01, rng.uniform(0.15, 1.2, 3)
    mask[0, 0, -1] = True
    distance, grown = ndimage.distance_transform_edt(~mask, steps), dilate(mask, steps)
    assert grown[distance < 0.99].all() and not grown[distance > 1.01].any()


@pytest.mark.parametrize("share", [0.2, 0.35, 0.9])
def test_runs_are_labelled_as_scipy_labels_voxels(share):
    mask = np.random.default_rng(0).random((9, 11, 13)) < share
    ours = np.full(mask.shape, -1)
    for (x, y, first, end), label in zip(*label_runs(mask), strict=True):
        ours[x, y, first:end] = label
    assert np.array_equal(ours >= 0, mask) and same_partition(ours[mask], ndimage.label(mask)[0][mask])


def test_vertices_are_labelled_as_scipy_labels_a_graph():
    triangles = np.random.default_rng(0).integers(0, 200, (50, 3), np.int32)
    graph = sparse.coo_array((np.ones(100), (triangles[:, :2].ravel(), triangles[:, 1:].ravel())), (200, 200))
    assert same_partition(label_vertices(triangles, 200), sparse.csgraph.connected_components(graph, False)[1])


def test_points_snap_to_a_ramps_level_unless_it_is_far():
    voxels = np.tensordot([3, 4, 0], np.indices((12, 12, 12)), 1).astype(np.int16)
    points = np.array([[5, 5, 5], [5, 5, 5]], np.float32)
    snap_to_level(voxels, points, np.array([37.5, 70], np.float32), np.ones(3, np.float32))
    assert points == pytest.approx(np.array([[5.3, 5.4, 5], [5, 5, 5]]), abs=1e-4)
