"""Models that version 0.1.0 wrote. They are too large to commit, so that version's code writes them here."""

import io
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm.batch.correcting import correct

RELEASE = "f728b11"
PROGRAM = """
import numpy as np, fastlm
from fastlm.simulation import simulate
shipped, names = fastlm.load_model(), ["prn", "sn", "ex_l", "ex_r", "ch_l", "ch_r", "pg"]
people = [simulate(shipped, seed, resolution=2.2) for seed in range(7)]
scans, stranger = [one.scan for one in people[1:]], people[0].scan
labels = [fastlm.Landmarks(names, [one.landmarks[name] for name in names]) for one in people[1:]]
fastlm.write_scan(stranger, "scans/stranger.ply")
fastlm.train_model(scans, labels, jobs=1).save("trained.h5")
fastlm.build_model(scans, "built.h5", seeds=1200, samples=600, rounds=1, jobs=1)
for name in ("trained", "built"):
    fastlm.detect_many("scans", f"{name}.results.h5", jobs=1, model=f"{name}.h5")
    model = fastlm.load_model(f"{name}.h5")
    found = {one: fastlm.detect(stranger, model=model, method=one).landmarks.points for one in model.methods}
    np.savez(name, digest=model.digest, **found)
"""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder, code = tmp_path_factory.mktemp("released"), tmp_path_factory.mktemp("code")
    command = ["git", "-C", str(Path(__file__).parent), "rev-parse", "--show-toplevel"]
    top = shutil.which("git") and subprocess.run(command, capture_output=True, text=True).stdout.strip()
    archive = top and subprocess.run(["git", "-C", top, "archive", "--format=zip", RELEASE], capture_output=True).stdout
    if not archive:
        pytest.skip(f"this needs git, and a clone that holds commit {RELEASE}")
    zipfile.ZipFile(io.BytesIO(archive)).extractall(code)
    paths = os.pathsep.join(str(code / part) for part in (".", "kernels", "data_schema"))
    environment = os.environ | {"PYTHONPATH": paths, "NUMBA_CACHE_DIR": str(code / "cache"), "NUMBA_OPT": "1"}
    subprocess.run(
        [sys.executable, "-c", PROGRAM], cwd=folder, env=environment | {"NUMBA_BOUNDSCHECK": "0"}, check=True
    )
    return folder


@pytest.mark.parametrize("name", ["trained", "built"])
def test_a_released_model_opens_whole_and_gives_its_old_landmarks(released, tmp_path, name):
    model, old = fastlm.load_model(released / f"{name}.h5"), dict(np.load(released / f"{name}.npz"))
    model.save(tmp_path / "again.h5")
    assert model.digest == fastlm.load_model(tmp_path / "again.h5").digest == old.pop("digest")
    for method, points in old.items():
        result = fastlm.detect(released / "scans" / "stranger.ply", model=model, method=method)
        assert np.linalg.norm(result.landmarks.points - points, axis=1).max() < 1


@pytest.mark.parametrize("name", ["trained", "built"])
def test_its_results_can_be_corrected_and_carried(released, tmp_path, name):
    results = shutil.copy(released / f"{name}.results.h5", tmp_path)
    with fastlm.open_results(results) as stored:
        point = stored["stranger.ply"].landmarks["prn"] + [2, 0, 0]
    fastlm.write_landmarks({"prn": point}, tmp_path / "stranger.csv")
    assert correct(results, [tmp_path / "stranger.csv"], jobs=1).moved == {"stranger.ply": ("prn",)}
    fastlm.detect_many(released / "scans", tmp_path / "new.h5", jobs=1, carry=results)
    with fastlm.open_results(tmp_path / "new.h5") as stored:
        assert stored["stranger.ply"].manual == ("prn",)
        assert stored["stranger.ply"].landmarks["prn"] == pytest.approx(point)
