"""One edit in a small and in a large study, which should cost the same."""

import os
from dataclasses import replace
from itertools import count

import pytest

import fastlm
from benchmarks.timing import Guest
from fastlm.batch.store import ResultsWriter
from fastlm.simulation import simulate

SPACING = 1.24  # mm between vertices, which gives about 100,000
ONE = "scan.ply"
SIZES = (20, 20_000)


@pytest.fixture
def results(saved, scans):
    """One scan that can be refitted, among copies of its result. The tests' edits add up in it."""

    def save(folder):
        fastlm.write_scan(simulate(fastlm.load_model(), 0, resolution=SPACING).scan, folder / ONE)
        fastlm.detect_many(folder / ONE, folder / "results.h5", jobs=1)
        with ResultsWriter(folder / "results.h5") as writer:
            result, source = writer[ONE], writer.source(ONE)
            for number in range(1, scans):
                name = f"{number:05}.ply"
                writer.put(name, result, replace(source, path=str(folder / name), sha256=f"{number:064x}"))
        return folder / "results.h5"

    return saved(scans, save)


def append_and_sync(path, size):
    """The least that a durable edit can cost."""
    with open(path, "ab") as file:
        file.write(bytes(size))
        file.flush()
        os.fsync(file.fileno())


@pytest.mark.beside("fsync", scans=SIZES)
def test_decision(race, results, tmp_path):
    notes = map(str, count())
    with fastlm.Editor(results) as editor:
        race(lambda: editor.accept(ONE, next(notes)), 30, fsync=lambda: append_and_sync(tmp_path / "log", 700))


@pytest.mark.beside("detect", scans=SIZES)
def test_placed_point(race, results, notes):
    """Beside `detect` with the same pin, which starts afresh and stores nothing."""
    with fastlm.Editor(results) as editor:
        scan, tip = editor.scan(ONE), editor.view(ONE).result.landmarks["prn"]
        points = (tip + step / 100 for step in count(1))
        notes["Vertices"] = len(scan.vertices)
        race(
            lambda: editor.place(ONE, "prn", next(points)),
            20,
            detect=lambda: fastlm.detect(scan, pinned={"prn": next(points)}),
        )


@pytest.mark.skipif(os.name == "nt", reason="Windows does not report the CPU time of a process's children")
@pytest.mark.parametrize(
    "line", ["exclude results.h5 scan.ply", "correct results.h5 scan.csv", "detect NEW -o results.h5"]
)
@pytest.mark.beside("imports", scans=SIZES)
def test_editing_command(race, results, tmp_path, line):
    """Beside a Python that only imports h5py."""
    with fastlm.open_results(results) as stored:
        tip, steps = stored[ONE].landmarks["prn"], count(1)
    face, new = fastlm.load_model().mean_face, results.with_name("new")

    def change():
        """Move a point, and add a scan to a folder."""
        step = next(steps)
        fastlm.write_landmarks(fastlm.Landmarks(["prn"], [tip + step / 2]), tmp_path / "scan.csv")
        fastlm.write_scan(fastlm.Scan(face.vertices + step, face.triangles), new / f"{step}.ply")

    words = ({"results.h5": results, "NEW": new}.get(word, word) for word in line.split())
    race(Guest("timing:python", "-m", "fastlm", *words), 2, change, imports=Guest("timing:python", "-c", "import h5py"))
