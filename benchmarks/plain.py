"""What a user would script for a command that has no peer: `python plain.py JOB STUDY`, beside a results.h5.

Each does the core of its command's work, with no checks or uncertainties. Only the reading of results is fastlm's.
"""

import sys
from pathlib import Path

import h5py
import numpy as np
import trimesh

import fastlm


def correct(results, study):
    """A thin-plate spline through the moved landmarks, and back onto the scan."""
    from scipy.interpolate import RBFInterpolator

    for file in (study / "corrections").iterdir():
        result, moved = results[file.stem], fastlm.read_landmarks(file)
        shifts = [moved[name] - point if name in moved else [0, 0, 0] for name, point in result.landmarks.items()]
        dense = result.dense + RBFInterpolator(result.landmarks.points, shifts)(result.dense)
        np.save(file.stem, trimesh.load(study / "scans" / file.stem, process=False).nearest.on_surface(dense)[0])


def remove(results, study):
    def copy(name, item):
        if isinstance(item, h5py.Dataset):
            new[name] = item[1:] if item.shape[:1] == (len(results),) else item[()]

    with h5py.File("results.h5") as old, h5py.File("out.h5", "w") as new:
        old.visititems(copy)


def export(results, study):
    np.savetxt("out.csv", np.concatenate([result.landmarks.points for result in results.values()]), "%.4f", ",")


def meshes(results, study):
    for name, result in results.items():
        trimesh.Trimesh(result.dense, result.triangles, process=False).export(f"{name}.obj")


def whole_scans(results, study):
    for name, result in results.items():
        trimesh.load(f"{study}/scans/{name}", process=False).apply_transform(result.pose).export(f"{name}.obj")
        np.savetxt(f"{name}.txt", result.pose)


def measure(results, study):
    """Every straight distance, and paths along the edges from four landmarks."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra
    from scipy.spatial.distance import cdist, pdist

    rows = []
    for result in results.values():
        if not rows:
            a, b = trimesh.Trimesh(result.dense, result.triangles, process=False).edges_unique.T
        edges = csr_array((np.linalg.norm(result.dense[a] - result.dense[b], axis=1), (a, b)), (len(result.dense),) * 2)
        ends = cdist(result.landmarks.points[:8], result.dense).argmin(axis=1)
        rows.append([*pdist(result.landmarks.points), *dijkstra(edges, False, ends[:4])[:, ends[4:]].diagonal()])
    np.savetxt("out.csv", rows, "%.2f", ",")


def cohort(results, study):
    """Generalised Procrustes analysis, principal components, and a coloured mesh for each face."""
    faces, triangles = np.array([result.dense for result in results.values()]), next(iter(results.values())).triangles
    for mean in range(3):
        mean = faces.mean(axis=0) if mean else faces[0]
        faces = np.array([trimesh.registration.procrustes(face, mean, reflection=False)[1] for face in faces])
    np.save("out", np.linalg.svd((faces - mean).reshape(len(faces), -1), full_matrices=False)[2][:20])
    for name, face in zip(results, faces, strict=True):
        colors = np.clip(128 + 32 * (face - mean), 0, 255).astype(np.uint8)
        trimesh.Trimesh(face, triangles, vertex_colors=colors, process=False).export(name)


def report(results, study):
    """One shaded view of each scan, painted from back to front."""
    from PIL import Image, ImageDraw

    for name, result in results.items():
        mesh = trimesh.load(study / "scans" / name, process=False).apply_transform(result.pose)
        corners, greys = mesh.triangles[..., :2] * [2, -2] + 256, (255 * np.abs(mesh.face_normals[:, 2])).astype(int)
        pen = ImageDraw.Draw(image := Image.new("L", (512, 512)))
        for row in np.argsort(mesh.triangles_center[:, 2]):
            pen.polygon(corners[row].ravel().tolist(), int(greys[row]))
        image.save(f"{name}.jpg")


def evaluate(results, study):
    labels = (study / "labels" / Path(name).with_suffix(".csv") for name in results)
    truth = [np.loadtxt(file, delimiter=",", skiprows=1, usecols=(1, 2, 3)) for file in labels]
    print(np.linalg.norm(np.array([result.landmarks.points for result in results.values()]) - truth, axis=2).mean(0))


if __name__ == "__main__":
    with fastlm.open_results("results.h5") as results:
        globals()[sys.argv[1]](results, Path(sys.argv[2]))
