import shutil
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

import fastlm
from fastlm.batch.store import ResultsWriter
from fastlm.core.reasons import Reason
from fastlm.geometry.transforms import move, turned
from fastlm.simulation import Scanner, draw_head, scan_head
from tests.reference.review import reviewing

APART = 300.0  # mm between the two faces of one scan


@pytest.fixture(scope="session")
def head():
    """A scan in the face frame, its true landmarks, and the offset of its twin in two.ply."""
    rng = np.random.default_rng(3)
    made = scan_head(draw_head(fastlm.load_model(), rng), Scanner(resolution=2.5), rng)
    pose = fastlm.detect(made.scan).pose
    marks = fastlm.Landmarks(made.landmarks.names, move(pose, made.landmarks.points))
    return fastlm.Scan(move(pose, made.scan.vertices), made.scan.triangles), marks, np.array([APART, 0, 0])


@pytest.fixture(scope="session")
def study(tmp_path_factory, head):
    """Worst first: broken.ply, lost.ply, then doubted.ply and two.ply, then metres.ply and Zoë.ply."""
    scans, (scan, _, apart) = tmp_path_factory.mktemp("study") / "scans", head
    both = np.vstack([scan.triangles, scan.triangles + len(scan.vertices)])
    fastlm.write_scan(fastlm.Scan(np.vstack([scan.vertices, scan.vertices + apart]), both), scans / "two.ply")
    metres = scan.vertices @ turned(70, 20, 130).T / 1000 + [2, -1, 3]
    fastlm.write_scan(fastlm.Scan(metres, scan.triangles), scans / "metres.ply")
    for name, size in zip(("lost.ply", "doubted.ply", "Zoë.ply"), count(1, 0.01), strict=False):
        fastlm.write_scan(fastlm.Scan(scan.vertices * size, scan.triangles), scans / name)
    (scans / "broken.ply").write_text("ply")
    fastlm.detect_many(scans, path := scans.with_name("results.h5"), jobs=1)
    with ResultsWriter(path) as writer:
        writer.fail("lost.ply", Reason("no face found", "no_face"), writer.source("lost.ply"))
        doubt = Reason("the face is uncertain around ch_l", "uncertain_landmarks", ["ch_l"])
        writer.put("doubted.ply", replace(writer["doubted.ply"], reasons=(doubt,)), writer.source("doubted.ply"))
    return path


@pytest.fixture
def results(study, tmp_path):
    return shutil.copyfile(study, tmp_path / "results.h5")


@pytest.fixture
def client(results):
    with reviewing(results) as client:
        yield client
