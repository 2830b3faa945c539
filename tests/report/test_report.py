import base64
import io
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import fastlm
from fastlm.batch.fingerprint import hash_scan
from fastlm.batch.store import ResultsWriter, Source
from fastlm.picture.faces import marker_places, picture
from fastlm.report import drawing, gallery
from tests.reference.true_results import any_pose, face, header, hidden, result_of, run

ODD = "</script><img src=x onerror=console.error(1)> $data &amp; \"'<!--"
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")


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
        writer.fail("flat.ply", "flat.ply: no face", source("flat.ply", fastlm.Scan(np.eye(3), [[0, 1, 2]])))
        writer.fail("gone.ply", "gone.ply: cannot be read", Source(path=str(tmp_path / "gone.ply")))
    return tmp_path / "results.h5"


def report(results, *options):
    """(the scans in a new report, by id and in its order; what the command said)."""
    path = results.with_name("a report #1.html")
    said = run("report", results, "-o", path, *options)
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])
    return {scan["id"]: scan for scan in data["scans"]}, said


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
    monkeypatch.setattr(drawing, "picture", None)
    assert report(results)[0] == {name: scan for name, scan in before.items() if name != "a.ply"}
    assert len(list(folder.iterdir())) == 4 + 1
    monkeypatch.undo()
    report(results)
    assert [path.name for path in folder.iterdir()] == ["mine.jpg"]


def test_no_input_is_overwritten(results):
    assert ".html" in run("report", results, "-o", results, status=2)
    misnamed = results.rename(results.with_suffix(".html"))
    assert "is an input" in run("report", misnamed, "-o", misnamed, status=2)


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip("no Chromium or Chrome on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.mark.parametrize("embedded", [True, False])
def test_in_a_browser(results, browser, monkeypatch, embedded):
    monkeypatch.setattr(gallery, "MOST_EMBEDDED", 200 if embedded else 0)
    report(results)
    page, messages, requests = browser.new_page(viewport={"width": 1400, "height": 1000}), [], []
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", messages.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(results.with_name("a report #1.html").as_uri())

    def shown():
        return page.regressor(".card .name").all_text_contents()

    assert "6 scans: 3 ok, 1 to review, 2 failed" in page.text_content("#summary")
    assert shown() == ["flat.ply", "gone.ply", ODD, "b.ply", "a.ply", "c.ply"]
    assert (
        page.evaluate("Promise.all([...document.images].map(i => i.decode().then(() => i.naturalWidth)))") == [900] * 5
    )
    for status, ids in {"failed": ["flat.ply", "gone.ply"], "corrected": ["b.ply"], "review": [ODD]}.items():
        page.click(f"#filters [value={status}]")
        assert shown() == ids
    page.get_by_role("button", name="1 × no face").click()  # noqa: RUF001
    assert shown() == ["flat.ply"]
    page.click("#filters [value=all]")
    page.fill("#search", "IS SEEN")
    assert shown() == [ODD]
    page.fill("#search", "")

    page.regressor(".card").nth(2).click()
    assert page.text_content("#detail-id") == ODD
    assert page.regressor("#detail-reasons li").all_text_contents() == [f"only 20% is seen {ODD}", ODD]
    assert page.regressor("#detail-landmarks span").first.text_content() == f"{ODD} ±2.0 mm"
    with fastlm.open_results(results) as opened:
        x, y = marker_places(opened[ODD])[1, opened.landmark_names.index("chk_l")].tolist()
    page.evaluate("document.querySelector('#stage img').decode()")
    box = page.regressor("#stage img").bounding_box()
    page.mouse.move(box["x"] + x * box["width"] / 900, box["y"] + y * box["width"] / 900)
    assert page.text_content("#pointed") == "chk_l ±2.0 mm covered"
    page.keyboard.press("ArrowRight")
    assert page.text_content("#detail-id") == "b.ply"
    page.keyboard.press("Escape")
    assert not page.is_visible("#detail")
    page.close()
    assert messages == []
    assert requests and all(url.startswith((results.parent.as_uri(), "data:")) for url in requests)
