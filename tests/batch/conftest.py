import shutil

import pytest

import fastlm
from fastlm.simulation import simulate

COUNT = 4
COARSE = 3.0  # mm between vertices, which keeps the tests quick


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """A folder of simulated scans, 0.ply and so on, and results.h5 of a serial run over them. Read only."""
    folder = tmp_path_factory.mktemp("cohort")
    for seed in range(COUNT):
        fastlm.write_scan(simulate(fastlm.load_model(), seed, resolution=COARSE).scan, folder / "scans" / f"{seed}.ply")
    summary = fastlm.detect_many(folder / "scans", folder / "results.h5", jobs=1)
    assert summary.processed == COUNT and not summary.failures
    return folder


@pytest.fixture
def scans(cohort, tmp_path, monkeypatch):
    """A copy of the scans, as scans/ in the working directory."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(cohort / "scans", tmp_path / "scans")


@pytest.fixture
def done(cohort, scans):
    """results.h5 in the working directory, up to date with scans/."""
    path = shutil.copy(cohort / "results.h5", scans.parent / "results.h5")
    assert fastlm.detect_many(scans, path, jobs=1).processed == 0
    return path
