from dataclasses import replace

import numpy as np
import pytest

import fastlm
from fastlm.batch.fingerprint import hash_scan
from fastlm.batch.store import ResultsWriter, Source
from fastlm.core.reasons import Reason
from tests.reference.true_results import any_pose, face, header, hidden, result_of
from tests.report.reports import ODD


@pytest.fixture
def results(tmp_path):
    """Three good scans, one to review, one with no face, and one that cannot be read."""
    good = {name: result_of(face(seed), any_pose(seed)) for seed, name in enumerate(("a.ply", "b.ply", "c.ply", ODD))}
    good["b.ply"] = replace(good["b.ply"], uncertainty=dict.fromkeys(good["b.ply"].landmarks, 3.0), manual=("prn",))
    good[ODD] = replace(hidden(good[ODD], chk_l="covered"), reasons=(f"only 20% is seen {ODD}",), notes=(ODD,))
    names = tuple(ODD if name == "m" else name for name in header().landmark_names)
    with ResultsWriter(tmp_path / "results.h5", replace(header(), landmark_names=names)) as writer:

        def source(name, scan):
            fastlm.write_scan(scan, path := tmp_path / "scans" / name)
            return Source(path=str(path), sha256=hash_scan(path))

        for name, result in good.items():
            renamed = replace(
                result,
                landmarks=fastlm.Landmarks(names, result.landmarks.points),
                uncertainty=dict(zip(names, result.uncertainty.values(), strict=True)),
                visibility=dict(zip(names, result.visibility.values(), strict=True)),
            )
            half = fastlm.Scan(result.dense, result.triangles[: len(result.triangles) // 2])
            writer.put(name, renamed, source("odd.ply" if name == ODD else name, half))
        writer.fail(
            "flat.ply", Reason("flat.ply: no face", "no_face"), source("flat.ply", fastlm.Scan(np.eye(3), [[0, 1, 2]]))
        )
        writer.fail(
            "gone.ply",
            Reason("gone.ply: byte 7: cannot be read", "unreadable"),
            Source(path=str(tmp_path / "gone.ply")),
        )
    return tmp_path / "results.h5"
