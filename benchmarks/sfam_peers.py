"""The SFAM's speed beside its peers: `python -m benchmarks.sfam_peers DATA WORK TABLE...`.

Needs opencv-python-headless, and meshmonk for `training`. Times are CPU time on one thread.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.interpolate import griddata
from scipy.optimize import minimize

import fastlm
from benchmarks.sfam_scans import Protocol, Scans
from fastlm.finding import find_face
from fastlm.fitting.fit import fit_face
from fastlm.geometry import correlate, interpolate_grid
from fastlm.sfam import occlusion_class
from fastlm.sfam.fitting import geometry_meshes, objective
from fastlm.sfam.maps import front_maps, range_grids
from fastlm.sfam.resting import rest_on_surface
from fastlm.surface.pose import fit_pose, move
from fastlm.training import gather, train


def least(functions, runs, calls=1):
    """Each function's least time a call, in ms, over runs that are taken in turns."""
    times = np.empty((runs, len(functions)))
    for run, column in np.ndindex(times.shape):
        start = time.process_time()
        for _ in range(calls):
            functions[column]()
        times[run, column] = time.process_time() - start
    return 1000 * times.min(axis=0) / calls


def race(job, ours, theirs, runs=7, calls=1):
    mine, peer = least([ours, theirs], runs, calls)
    print(f"| {job} | {mine:.3g} ms | {peer:.3g} ms | {peer / mine:.1f} |")


def frontal(scans, model):
    face = find_face(fastlm.read_scan(scans.data / "scans" / "menpo.ply"), model.finder)
    return face, rest_on_surface(model.sfam, front_maps(face).depth).mean


def correlation(scans, model):
    import cv2

    cv2.setNumThreads(1)
    face, points = frontal(scans, model)
    patches = model.sfam.geometry.mean
    for size in (29, 50):
        regions = range_grids(front_maps(face).depth, points, size)
        for region, patch in ((regions, patches), (regions[2], patches[2])):
            pairs = list(zip(region, patch, strict=True)) if region.ndim == 3 else [(region, patch)]

            def theirs(pairs=pairs):
                return [cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED) for one, other in pairs]

            assert np.median(np.abs(correlate(region, patch) - theirs())) < 1e-4
            race(
                f"Correlation, {len(pairs)} of {size} by {size}",
                lambda r=region, p=patch: correlate(r, p),
                theirs,
                60,
                20,
            )


def grids(scans, model):
    """From the mesh to the grids. SciPy gets the faster of one call for all and one for each landmark's own points."""
    face, points = frontal(scans, model)
    vertices = face.mesh.vertices[face.mesh.vertices[:, 2] > -70].astype(float)
    for size in (15, 50):
        nodes = points[:, None, None, :2] + np.stack(np.meshgrid(*[np.arange(size) - (size - 1) / 2] * 2), axis=-1)

        def apart(nodes=nodes, size=size):
            near = [vertices[np.abs(vertices[:, :2] - point[:2]).max(axis=1) < size / 2 + 3] for point in points]
            return [griddata(one[:, :2], one[:, 2], grid) for one, grid in zip(near, nodes, strict=True)]

        def ours(size=size):
            return range_grids(front_maps(face).depth, points, size, 100) + points[:, 2, None, None]

        assert np.nanmedian(np.abs(ours() - apart())) < 0.1
        depth = front_maps(face).depth
        *mine, one, each = least(
            [
                ours,
                lambda size=size, depth=depth: range_grids(depth, points, size),
                lambda size=size: interpolate_grid(face.mesh.vertices, face.mesh.triangles, points, size),
                lambda nodes=nodes: griddata(vertices[:, :2], vertices[:, 2], nodes),
                apart,
            ],
            7,
        )
        for job, taken in zip(("from the mesh", "from the range map", "interpolate_grid"), mine, strict=True):
            peer = min(one, each)
            print(f"| {len(points)} grids of {size}, {job} | {taken:.3g} ms | {peer:.3g} ms | {peer / taken:.0f} |")


def optimiser(scans, model):
    rows = []
    for number in range(30):
        maps = front_maps(find_face(scans.get(number).scan, model.finder))
        rest = rest_on_surface(model.sfam, maps.depth)
        centres, meshes = geometry_meshes(model.sfam, maps, rest)
        function, start = objective(rest, model.sfam.balance[1] * meshes, centres), np.zeros(len(rest.modes))
        options = {"initial_simplex": np.vstack([start, np.eye(len(start))]), "maxiter": 20_000, "adaptive": True}
        began = time.process_time()
        ours = function(function.maximise(start))
        between = time.process_time()
        theirs = -minimize(lambda b, f=function: -f(b), start, method="Nelder-Mead", options=options).fun
        rows.append([ours - function(start), ours - theirs, between - began, time.process_time() - between])
    gain, lead, mine, peer = np.transpose(rows)
    print(f"Equation 8 rises by {gain.mean():.1f}; above Nelder-Mead by {lead.mean():.2f}, at least {lead.min():.4f}")
    print(f"As good on {(lead > -1e-3).sum()} of {len(lead)} scans, in {mine.mean():.4f} s against {peer.mean():.2f}")


def stages(scans, model):
    rows = []
    for _, scan in scans.real():
        fit = fit_face(find_face(scan, model.finder), model)
        jobs = [lambda fit=fit: occlusion_class(fit, model)]
        jobs += [lambda scan=scan, how=how: fastlm.detect(scan, model=model, method=how) for how in ("auto", "sfam")]
        rows.append(least(jobs, 4))
    print("Means over the real scans, in ms: the class {:.2f}, auto {:.1f}, sfam {:.1f}".format(*np.mean(rows, axis=0)))


def training(scans, model):
    """Files to a cross-validated model. MeshMonk starts from the true landmarks, and its reading is not timed."""
    import meshmonk
    import trimesh

    protocol, rng, folder = Protocol(0), np.random.default_rng(0), scans.work / "training"
    for number in range(1000, 1450):
        if not (folder / f"{number}.csv").exists():
            fastlm.write_scan(scans.get(number).scan, folder / f"{number}.ply")
            fastlm.write_landmarks(protocol.labels(scans.get(number), 1.0, rng), folder / f"{number}.csv")
    template = trimesh.load(scans.data / "templates" / "meshmonk_template.obj", process=False)
    marks = fastlm.detect(fastlm.Scan(template.vertices, template.faces), model=model).landmarks
    began = time.process_time()
    done = train(gather(folder, folder, None), base=model, jobs=1)
    print(
        f"Training on {done.scans} scans: {time.process_time() - began:.0f} s; {len(done.problems)} remarks", flush=True
    )
    seconds = 0.0
    for made in map(scans.get, range(1000, 1020)):
        start = fit_pose(marks.points, made.landmarks.points)
        floating = trimesh.Trimesh(move(start, template.vertices), template.faces, process=False)
        target = trimesh.Trimesh(made.scan.vertices, made.scan.triangles, process=False)
        began = time.process_time()
        meshmonk.pyramid_register(floating=floating, target=target, rigid_params={})
        seconds += time.process_time() - began
    print(f"MeshMonk on the first 20: {seconds:.0f} s")


def main():
    tables = {table.__name__: table for table in (correlation, grids, optimiser, stages, training)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("tables", nargs="+", choices=tables)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    for name in arguments.tables:
        tables[name](Scans(arguments.data, arguments.work), fastlm.load_model(arguments.model))


if __name__ == "__main__":
    main()
