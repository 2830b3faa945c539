"""Calls of every command that writes, for the `study` fixture."""

from pathlib import Path

# The call without its output, the output, and a file that it writes.
QUICK = [
    ("export r.h5 -o", "out/a.csv", "out/a.csv"),
    ("export r.h5 --dense -o", "out/a.npz", "out/a.npz"),
    ("export r.h5 --format pp -o", "out", "out/1.ply.pp"),
    ("export r.h5 --format obj --dense -o", "out", "out/1.ply.obj"),
    ("measure r.h5 -j 1 -o", "out/m.csv", "out/m.csv"),
    ("cohort r.h5 -o", "out", "out/faces.csv"),
    ("cohort r.h5 -o", "out", "out/asymmetry/1.ply.ply"),
    ("report r.h5 -j 1 -o", "out/r.html", "out/r.html"),
    ("evaluate r.h5 --labels labels -o", "out/e.csv", "out/e.csv"),
    ("evaluate r.h5 --labels labels --plot", "out/e.png", "out/e.png"),
    ("model annotate picked.csv -o", "out/m.h5", "out/m.h5"),
    ("model mean-face -o mean.ply --landmarks", "out/p.mrk.json", "out/p.mrk.json"),
]


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
