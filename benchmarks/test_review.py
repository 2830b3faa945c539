"""The server's part of `fastlm review`: requests over loopback, with the client's small share included."""

from functools import cache
from itertools import count

import numpy as np
import pytest
import trimesh

import fastlm
from benchmarks.test_detect import head
from fastlm.batch.store import ResultsWriter
from tests.reference.review import from_the_front, reviewing, scope_of

IN_TURN = 6  # ids of the one scan: more than the server keeps, so that each step reads it anew


@cache
def scan_with(vertices):
    scan = head(min(vertices, 125_000))
    while 2 * len(scan.vertices) < vertices:
        scan = fastlm.Scan(*trimesh.remesh.subdivide(scan.vertices, scan.triangles))
    return scan


def study(folder, vertices, copies=1):
    fastlm.write_scan(scan := scan_with(vertices), folder / "0.ply")
    fastlm.detect_many(folder, folder / "results.h5", jobs=1)
    with ResultsWriter(folder / "results.h5") as writer:
        result, source = writer["0.ply"], writer.source("0.ply")
        for number in range(1, copies):
            writer.put(f"{number}.ply", result, source)
    return folder / "results.h5", scan


def dragging(client, action):
    state, rng = client.ask("state", id="0.ply"), np.random.default_rng(0)

    def move():
        aim = from_the_front(state, *rng.uniform(-3, 3, 2))
        if action == "preview":
            return client.ask(action, name="prn", **aim)
        state.update(client.act(action, state, name="prn", **aim))
        state["since"] = client.ask("queue", since=state["since"])["since"]

    state["since"] = client.ask("queue", since=0)["since"]
    return move


@pytest.mark.parametrize("action", ["preview", "place"])
@pytest.mark.beside("detect", vertices=(100_000, 2_000_000))
def test_review_refit(race, notes, tmp_path, action, vertices):
    """The peer is a whole detection with the same pin, on a scan in memory."""
    results, scan = study(tmp_path, vertices)
    notes["Counted"] = len(scan.vertices)
    with reviewing(results) as client:
        pinned = {"prn": client.ask("state", id="0.ply")["points"][5]}
        race(
            dragging(client, action),
            rounds=9 if vertices < 10**6 else 3,
            detect=lambda: fastlm.detect(scan, pinned=pinned),
        )


@pytest.mark.beside("trimesh", vertices=(100_000, 2_000_000))
def test_review_step(race, notes, tmp_path, vertices):
    """From the request to the mesh, with nothing fetched ahead. The peer reads the file and writes it as GLB."""
    results, turns = study(tmp_path, vertices, IN_TURN)[0], count()

    def step():
        state = client.ask("state", id=f"{next(turns) % IN_TURN}.ply")
        notes["Triangles drawn"] = len(client.ask("drawing", scope=scope_of(state))["triangles"]) // 3

    with reviewing(results) as client:
        race(step, rounds=3, trimesh=lambda: trimesh.load(tmp_path / "0.ply", process=False).export(file_type="glb"))


@pytest.mark.beside("detect", scans=(20, 20_000))
def test_review_save(race, who, tmp_path, scans):
    """A correction and the queue's refresh, in a study of copies of one result."""
    results, scan = study(tmp_path, 100_000, scans if who == "fastlm" else 1)
    with reviewing(results) as client:
        pinned = {"prn": client.ask("state", id="0.ply")["points"][5]}
        race(dragging(client, "place"), rounds=15, detect=lambda: fastlm.detect(scan, pinned=pinned))
    for file in tmp_path.glob("results.h5*"):  # some GB, which pytest would keep
        file.unlink()
