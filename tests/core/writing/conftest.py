import pytest

import fastlm
from fastlm.batch.store import ResultsWriter, Source
from tests.reference.true_results import face, header, result_of


@pytest.fixture
def study(tmp_path, monkeypatch):
    """In the working directory: scans/0.ply to 2.ply, their true results in r.h5, labels/ and picked.csv."""
    monkeypatch.chdir(tmp_path)
    model = fastlm.load_model()
    with ResultsWriter("r.h5", header()) as writer:
        for seed in range(3):
            scan, result = tmp_path / "scans" / f"{seed}.ply", result_of(face(seed))
            fastlm.write_scan(fastlm.Scan(result.dense, result.triangles), scan)
            fastlm.write_landmarks(result.landmarks, f"labels/{seed}.csv")
            writer.put(scan.name, result, Source(path=str(scan)))
    fastlm.write_landmarks({"mole": model.mean_face.vertices[1234]}, "picked.csv")
    return tmp_path
