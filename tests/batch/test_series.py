"""Volumes in a study, where a folder of DICOM slices is one scan."""

import json
import shutil
import sys

import numpy as np
import pytest

import fastlm
from fastlm.batch.correcting import correct
from fastlm.core.writing.outputs import Outputs
from fastlm.formats.listing import list_scans
from fastlm.report import write_report
from tests.reference.phantoms import coarse_ct
from tests.reference.volume_files import PATIENT, write_nifti, write_nrrd, write_series


@pytest.fixture
def study(tmp_path):
    write_series(*coarse_ct(), tmp_path / "scans" / "ct")
    write_nifti(*coarse_ct(), tmp_path / "scans" / "mr.nii")
    return tmp_path / "scans", tmp_path / "results.h5"


def test_a_series_is_listed_once_by_its_folder(study):
    scans = study[0]
    (scans / "DICOMDIR").write_bytes(bytes(128) + b"DICM")
    (scans / "README").write_text("no slice")
    assert list_scans(scans) == {"ct": scans / "ct", "mr.nii": scans / "mr.nii"}
    assert list_scans(scans / "ct") == {"ct": scans / "ct"}
    shutil.copy(scans / "mr.nii", scans / "ct")
    assert list_scans(scans / "ct") == {"ct": scans / "ct", "mr.nii": scans / "ct" / "mr.nii"}


def test_a_series_is_done_once_followed_and_done_again_when_a_slice_changes(study):
    scans, results = study
    (scans / "cut.nii").write_bytes((scans / "mr.nii").read_bytes()[:9999])
    summary = fastlm.detect_many(scans, results, jobs=1)
    assert summary.processed == 3 and list(summary.failures) == ["cut.nii"]
    (scans / "ct" / "notes.txt").write_text("no slice")
    (scans / "ct" / "IM0001").rename(scans / "ct" / "IM9999")
    assert fastlm.detect_many(scans, results, jobs=1).processed == 0
    (scans / "ct").rename(scans / "moved")
    assert fastlm.detect_many(scans, results, jobs=1).renamed == {"moved": "ct"}
    changed = scans / "moved" / "IM0002"
    changed.write_bytes(changed.read_bytes()[:-1] + b"\xfb")
    assert fastlm.detect_many(scans, results, jobs=1).processed == 1


def test_slicer_files_land_on_the_volume_and_no_tag_gets_out(study, tmp_path):
    scans, results = study
    write_nrrd(*coarse_ct(), scans / "ras.nrrd", "right-anterior-superior")
    fastlm.detect_many(scans, results, jobs=1)
    fastlm.export_results(results, tmp_path / "marks", format="mrk.json")
    fastlm.export_results(results, tmp_path / "meshes", format="ply", dense=True)
    tips = []
    for name, space in ("ct", "LPS"), ("mr.nii", "RAS"), ("ras.nrrd", "RAS"):
        markup = json.loads((tmp_path / "marks" / f"{name}.mrk.json").read_text())["markups"][0]
        tip = next(point["position"] for point in markup["controlPoints"] if point["label"] == "prn")
        tips.append(np.multiply(tip, (-1, -1, 1) if markup["coordinateSystem"] == "LPS" else 1))
        assert (b"SPACE=RAS" in (tmp_path / "meshes" / f"{name}.ply").read_bytes()) == (space == "RAS")
    assert np.ptp(tips, axis=0).max() < 1.5

    document = json.loads((edited := tmp_path / "marks" / "ct.mrk.json").read_text())
    point = next(point for point in document["markups"][0]["controlPoints"] if point["label"] == "prn")
    point["position"][0] += 2
    edited.write_text(json.dumps(document))
    correct(results, [tmp_path / "marks"], jobs=1)
    with fastlm.open_results(results) as stored:
        write_report(stored, tmp_path / "report.html", jobs=1)
        assert stored["ct"].manual == ("prn",) and stored["ct"].scale_source == "stated"
        assert stored["ct"].landmarks["prn"] == pytest.approx(point["position"], abs=1e-3)
    written = b"".join(
        file.read_bytes() for file in tmp_path.rglob("*") if file.is_file() and scans not in file.parents
    )
    assert b"shows the dense points" not in written
    assert not any(value.encode() in written for value in PATIENT.values())


def test_no_output_replaces_a_slice_or_a_volume(study):
    for path in study[0] / "ct" / "IM0001", study[0] / "mr.nii":
        with pytest.raises(fastlm.ArgumentError, match="a scan"):
            Outputs("measure", overwrite=True).check(path)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_results_are_as_private_as_the_slices(study):
    (study[0] / "ct" / "IM0005").chmod(0o600)
    fastlm.detect_many(*study, jobs=1)
    assert study[1].stat().st_mode & 0o077 == 0
