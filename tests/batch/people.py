"""What people do to scans and to exported landmarks."""

import csv
from pathlib import Path

import numpy as np
import trimesh

import fastlm
from tests.batch.runs import command


def run(line, status=0):
    done = command(line)
    assert done.exit_code == status, done.output
    return done


def result(scan_id, path="results.h5"):
    with fastlm.open_results(path) as results:
        return results[scan_id]


def manual(path="results.h5"):
    """Scan id to its manual landmarks' names, for every scan."""
    with fastlm.open_results(path) as results:
        return {scan_id: set(found.manual) for scan_id, found in results.items()}


def edit_table(table, scan_id, name, shift=(2.0, 0, 0)):
    """Move one row of a long table, save all with two decimals as a spreadsheet may, and return the point."""
    with open(table, newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        point = np.array([row[axis] for axis in "xyz"], float).round(2)
        if (row["scan"], row["landmark"]) == (scan_id, name):
            moved = point = (point + shift).round(2)
        row.update(zip("xyz", point.tolist(), strict=True))
    with open(table, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return moved


def save(path, vertices, triangles):
    if path.suffix == ".stl":
        trimesh.Trimesh(vertices, triangles, process=False).export(path)
    else:
        fastlm.write_scan(fastlm.Scan(vertices, triangles), path)


def resave(path, suffix=None):
    """The same surface in other bytes: its vertices and triangles in another order, perhaps in another format."""
    path = Path(path)
    scan = fastlm.read_scan(path)
    order = np.roll(np.arange(len(scan.vertices)), 7)
    path.unlink()
    path = path.with_suffix(suffix or path.suffix)
    save(path, scan.vertices[order], np.argsort(order)[np.roll(scan.triangles, 1, axis=0)])
    return path


def thin(path, seed=0):
    """Drop 2% of the triangles."""
    scan = fastlm.read_scan(path)
    kept = np.random.default_rng(seed).random(len(scan.triangles)) > 0.02
    Path(path).unlink()
    save(Path(path), scan.vertices, scan.triangles[kept])
