"""Fast marching, curvature and bending energy beside their peers: `python -m benchmarks.geometry_peers [SCAN]`.

Needs potpourri3d, pygeodesic, libigl and trimesh. Times are the least CPU time of several runs, taken in turns.
"""

import sys
import time

import igl
import numpy as np
import potpourri3d
from pygeodesic.geodesic import PyGeodesicAlgorithmExact

import fastlm
from fastlm.geometry import FastMarcher, bending_energy, curvature, fast_march
from tests.reference import bending
from tests.reference.meshes import sheet, sphere, torus


def race(ours, theirs, runs=7):
    """Both times and their ratio, as cells of a table."""
    best = [np.inf, np.inf]
    for _ in range(runs):
        for side, function in enumerate((ours, theirs)):
            start = time.process_time()
            function()
            best[side] = min(best[side], time.process_time() - start)
    return f"{best[0] * 1000:.2f} ms | {best[1] * 1000:.1f} ms | {best[1] / best[0]:.1f}"


def marching(name, vertices, triangles, exact=None):
    source = len(vertices) // 2
    if exact is None:
        exact = PyGeodesicAlgorithmExact(vertices, triangles).geodesicDistances(np.array([source]), None)[0]
    counted = (exact > 1e-5) & np.isfinite(exact)
    solver, marcher = potpourri3d.MeshFastMarchingDistanceSolver, FastMarcher(vertices, triangles)
    prepared, curves = solver(vertices, triangles), [[(source, [])]]
    errors = " | ".join(
        f"{np.mean(np.abs(found[counted] / exact[counted] - 1)):.3%}"
        for found in (marcher.march(source), prepared.compute_distance(curves))
    )
    whole = race(
        lambda: fast_march(vertices, triangles, source), lambda: solver(vertices, triangles).compute_distance(curves)
    )
    print(f"| Fast marching, {name}, {len(vertices):,} vertices | {whole} | {errors} |")
    print(
        f"| The same, prepared | {race(lambda: marcher.march(source), lambda: prepared.compute_distance(curves))} | | |"
    )


def curvatures(noise):
    vertices, triangles, round_axis = torus()
    vertices += np.random.default_rng(0).normal(0, noise, vertices.shape)
    exact = (1 / 12 + round_axis) / 2
    theirs = np.mean(igl.principal_curvature(vertices, triangles)[2:4], axis=0)
    errors = [np.mean(np.abs(np.abs(found) / exact - 1)) for found in (curvature(vertices, triangles).mean, theirs)]
    times = race(lambda: curvature(vertices, triangles), lambda: igl.principal_curvature(vertices, triangles), 3)
    print(f"| Curvature, torus, {noise} mm of noise | {times} | {errors[0]:.2%} | {errors[1]:.2%} |")


def energies(count, pairs=500):
    sources, targets = np.random.default_rng(0).normal(0, 10, (2, pairs, count, 3))
    plain = lambda: [bending.bending_energy(*pair) for pair in zip(sources, targets, strict=True)]  # noqa: E731
    gap = np.abs(bending_energy(sources, targets) / plain() - 1).max()
    times = race(lambda: bending_energy(sources, targets), plain)
    print(f"| Bending energy, {pairs} pairs of {count} points | {times} | {gap:.0e} apart | |")


def main():
    print("| Job | fastlm | Peer | Ratio | Our error | Its error |\n|---|---|---|---|---|---|")
    vertices, triangles = sphere(6)
    marching(
        "sphere", vertices, triangles, 50 * np.arccos(np.clip(vertices @ vertices[len(vertices) // 2] / 2500, -1, 1))
    )
    hills = sheet(224, height=lambda x, y: 12 * np.sin(x / 14) * np.cos(y / 17), jitter=0.3)
    marching("irregular hills", *hills)
    for path in sys.argv[1:]:
        scan = fastlm.read_scan(path)
        marching("scan", scan.vertices, scan.triangles)
    for noise in (0, 0.1):
        curvatures(noise)
    times = race(lambda: curvature(*hills), lambda: igl.principal_curvature(*hills), 3)
    print(f"| Curvature, irregular hills | {times} | | |")
    for count in (16, 25, 49):
        energies(count)


if __name__ == "__main__":
    main()
