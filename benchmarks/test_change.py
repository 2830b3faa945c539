"""One face over time: a pair beside Open3D, and a sequence beside detection of each frame."""

import tracemalloc
from collections import deque
from contextlib import suppress
from functools import cache

import numpy as np
import pytest

import fastlm
from benchmarks.accuracy.change import alteration, mannequin_frames
from fastlm.geometry.transforms import compose, move, turned
from fastlm.simulation import Scanner, draw_head, scan_head

FRAMES = 48


@cache
def pair(spacing):
    """Scans of a head before and after an advance of the jaw, and a rough pose between them."""
    rng = np.random.default_rng(0)
    head = draw_head(fastlm.load_model(), rng)
    later = head.with_points(head.points() + alteration("jaw", 6, head)(head.points()))
    before, after = (scan_head(one, Scanner(resolution=spacing), rng) for one in (head, later))
    return before.scan, after.scan, np.linalg.inv(before.pose) @ compose(turned(3, 2), 2) @ after.pose


def by_open3d(o3d, before, after, rough):
    """Point-to-plane ICP with its default criteria, from a rough pose that it is given, and then closest points."""
    icp = o3d.pipelines.registration
    mesh = o3d.geometry.TriangleMesh(
        o3d.utility.Vector3dVector(before.vertices), o3d.utility.Vector3iVector(before.triangles)
    )
    target = o3d.geometry.PointCloud(mesh.vertices)
    target.normals = mesh.compute_vertex_normals().vertex_normals
    source = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(after.vertices))
    pose = icp.registration_icp(source, target, 5.0, rough, icp.TransformationEstimationPointToPlane()).transformation
    scene = o3d.t.geometry.RaycastingScene(nthreads=1)
    scene.add_triangles(o3d.t.geometry.TriangleMesh.from_legacy(mesh))
    return scene.compute_distance(move(pose, after.vertices).astype(np.float32), nthreads=1)


@pytest.mark.beside("detect", "Open3D", spacing=(1.8, 0.8))
def test_compare(race, peer, notes, spacing):
    before, after, rough = pair(spacing)
    notes["Vertices"] = len(before.vertices)
    race(
        lambda: fastlm.compare(before, after, units="mm"),
        rounds=7,
        detect=lambda: fastlm.detect(before, units="mm"),
        Open3D=lambda: by_open3d(peer, before, after, rough),
    )


@pytest.mark.parametrize("frames", ["meshes of 1.8 mm", "meshes of 1.2 mm", "depth frames"])
@pytest.mark.beside("detect")
def test_track(race, who, request, notes, frames):
    """The meshes are two scans in turn, under a head that turns a degree a frame."""
    if frames == "depth frames":
        request.getfixturevalue("data")
        scans = mannequin_frames()
    else:
        rng = np.random.default_rng(0)
        head = draw_head(fastlm.load_model(), rng)
        made = [scan_head(head, Scanner(resolution=float(frames.split()[2])), rng, hair=False) for _ in range(2)]
        scans = [
            fastlm.Scan(move(compose(turned(number) * head.size) @ one.pose, one.scan.vertices), one.scan.triangles)
            for number, one in enumerate(made * (FRAMES // 2))
        ]

    def each():
        for scan in scans:
            with suppress(fastlm.NoFaceError):
                fastlm.detect(scan, units="mm")

    race(lambda: deque(fastlm.track(scans, units="mm"), 0), rounds=1, detect=each)
    for repeats in (1, 4) * (who == "fastlm" and frames == "meshes of 1.8 mm"):
        tracemalloc.start()
        deque(fastlm.track((scans + scans[::-1]) * repeats, units="mm"), 0)
        notes[f"MB for {2 * repeats * FRAMES} frames"] = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
