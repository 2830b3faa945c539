import base64
import io
import shutil

import numpy as np
from PIL import Image

import fastlm
from fastlm.picture.faces import picture
from fastlm.report import drawing, gallery
from tests.reference.true_results import run
from tests.report.reports import ODD, report


def shows(entry, image):
    embedded = Image.open(io.BytesIO(base64.b64decode(entry["picture"].partition(",")[2])))
    return np.abs(np.asarray(embedded, int) - image).mean() < 3


def test_the_worst_come_first_and_each_has_its_own_picture(results):
    scans, said = report(results)
    assert "3 ok, 1 to review, 2 failed" in said
    assert list(scans) == ["flat.ply", "gone.ply", ODD, "b.ply", "a.ply", "c.ply"]
    assert scans["gone.ply"]["picture"] is None
    assert shows(scans["flat.ply"], picture(fastlm.read_scan(results.parent / "scans" / "flat.ply")))
    with fastlm.open_results(results) as opened:
        assert shows(scans["a.ply"], picture(fastlm.read_scan(results.parent / "scans" / "a.ply"), opened["a.ply"]))
        assert not shows(scans["a.ply"], picture(None, opened["a.ply"]))


def test_landmarks_are_never_drawn_on_another_scan(results):
    folder = (results.parent / "scans").rename(results.parent / "moved")
    shutil.copy(folder / "c.ply", folder / "a.ply")
    assert "4 are shown without their scans" in report(results)[1]
    scans = report(results, "--root", folder)[0]
    assert "has changed" in scans["a.ply"]["warning"] and "warning" not in scans["c.ply"]
    with fastlm.open_results(results) as opened:
        assert shows(scans["a.ply"], picture(None, opened["a.ply"]))


def test_a_large_report_reuses_its_pictures_and_drops_those_of_a_person_who_withdrew(results, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_EMBEDDED", 2)
    before, folder = report(results)[0], results.with_name("a report #1_pictures")
    (folder / "mine.jpg").touch()
    run("remove", results, "a.ply")
    monkeypatch.setattr(drawing, "as_jpeg", None)
    assert report(results)[0] == {name: scan for name, scan in before.items() if name != "a.ply"}
    assert len(list(folder.iterdir())) == 4 + 1
    monkeypatch.undo()
    report(results)
    assert [path.name for path in folder.iterdir()] == ["mine.jpg"]


def test_no_input_is_overwritten(results):
    assert ".html" in run("report", results, "-o", results, status=2)
    misnamed = results.rename(results.with_suffix(".html"))
    assert "is an input" in run("report", misnamed, "-o", misnamed, status=2)


def test_an_excluded_scan_is_listed_apart_and_loses_its_picture(results, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_EMBEDDED", 0)
    report(results)
    fastlm.exclude(results, ["a.ply", "flat.ply"], note="consent withdrawn")
    scans, said = report(results)
    assert "2 ok, 1 to review, 1 failed, 2 excluded" in said and list(scans) == ["gone.ply", ODD, "b.ply", "c.ply"]
    assert len(list(results.with_name("a report #1_pictures").iterdir())) == 3
    assert results.with_name("a report #1.html").read_text("utf-8").count("consent withdrawn") == 2
