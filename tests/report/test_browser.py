"""The report in Chromium, in the window of a small laptop."""

import unicodedata
from dataclasses import replace

import pytest

import fastlm
from fastlm.batch.store import ResultsWriter
from fastlm.core.reasons import Reason
from fastlm.picture.faces import marker_places
from fastlm.report import gallery
from tests.report.reports import ODD, report

WINDOW = {"width": 1366, "height": 657}
# Moves the pointer to each pixel of the picture, and gives what the page then names.
POINT_AT = """pixels => pixels.map(([x, y]) => {
  const box = document.querySelector('#stage img').getBoundingClientRect();
  const scale = Math.min(box.width / 900, box.height / 422);
  const clientX = box.x + box.width / 2 + (x + 0.5 - 450) * scale;
  const clientY = box.y + box.height / 2 + (y + 0.5 - 211) * scale;
  const event = new PointerEvent('pointermove', {clientX, clientY, bubbles: true});
  document.elementFromPoint(clientX, clientY).dispatchEvent(event);
  return document.getElementById('pointed').textContent;
})"""


@pytest.fixture
def visit(results, browser):
    """Makes the report and opens it. The page must log nothing, and ask for nothing from elsewhere."""
    page, messages, requests = browser.new_page(viewport=WINDOW), [], []
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", messages.append)
    page.on("request", lambda request: requests.append(request.url))

    def visit():
        report(results)
        page.goto(results.with_name("a report #1.html").as_uri())
        return page

    yield visit
    page.close()
    assert messages == []
    assert requests and all(url.startswith((results.parent.as_uri(), "data:")) for url in requests)


def shown(page):
    return page.locator(".card .bar .name").all_text_contents()


def back(page):
    """Returns once the page has heard of it."""
    page.evaluate("new Promise(done => { addEventListener('popstate', () => done(), {once: true}); history.back(); })")


@pytest.mark.parametrize("embedded", [True, False])
def test_it_shows_filters_and_enlarges_and_all_text_stays_text(results, visit, monkeypatch, embedded):
    monkeypatch.setattr(gallery, "MOST_EMBEDDED", 200 if embedded else 0)
    fastlm.accept(results, "c.ply", note=ODD, by="tester")
    with ResultsWriter(results) as writer:
        writer.fail(f"{ODD} 2", "never mind")
    fastlm.exclude(results, f"{ODD} 2", note=ODD)
    page = visit()
    assert "6 scans: 3 ok, 1 to review, 2 failed" in page.text_content("#summary")
    assert shown(page) == ["flat.ply", "gone.ply", ODD, "b.ply", "a.ply", "c.ply"]
    assert page.locator("#excluded td").all_text_contents()[:2] == [f"{ODD} 2", ODD]
    widths = "Promise.all([...document.images].map(i => (i.loading = 'eager', i.decode().then(() => i.naturalWidth))))"
    assert page.evaluate(widths) == [900] * 5
    groups = {"failed": ["flat.ply", "gone.ply"], "corrected": ["b.ply"], "review": [ODD], "accepted": ["c.ply"]}
    for group, ids in groups.items():
        page.click(f"#filters [value={group}]")
        assert shown(page) == ids
    assert page.text_content(".card").endswith(ODD) and "Accepted by tester" in page.text_content(".card")

    page.click("#filters [value=all]")
    page.locator(".card").nth(2).click()
    assert page.text_content("#detail-id") == ODD
    assert page.locator("#detail-reasons li").all_text_contents() == [f"only 20% is seen {ODD}", ODD]
    assert page.locator("#detail-landmarks span").first.text_content() == f"{ODD} ±2.0 mm"
    page.keyboard.press("ArrowRight")
    assert page.text_content("#detail-id") == "b.ply"
    page.keyboard.press("Escape")
    assert not page.is_visible("#detail")


def test_the_centre_of_every_dot_names_its_own_landmark(results, visit):
    page = visit()
    page.locator(".card", has_text="a.ply").click()
    with fastlm.open_results(results) as opened:
        places, names = marker_places(opened["a.ply"]).tolist(), opened.landmark_names
    dots = [(name, place) for panel in places for name, place in zip(names, panel, strict=True) if place[0] >= 0]
    assert len(dots) > len(names)
    for (_, place), said in zip(dots, page.evaluate(POINT_AT, [place for _, place in dots]), strict=True):
        assert said.count("±") == sum(other == place for _, other in dots)
        assert all(f"{name} ±" in said for name, other in dots if other == place)


def test_reload_and_back_keep_the_page_the_filter_and_the_open_scan(results, visit):
    with ResultsWriter(results) as writer:
        for number in range(60):
            writer.fail(f"lost & {number:02}", Reason("it crashed", "crashed"))
    page = visit()
    page.click("#filters [value=failed]")
    page.fill("#search", "lost")
    page.click("#page-on")
    second = shown(page)
    page.locator(".card").nth(1).click()
    page.keyboard.press("ArrowRight")
    page.reload()
    assert page.is_visible("#detail") and page.text_content("#detail-id") == second[2] == "lost & 50"
    assert shown(page) == second and page.input_value("#search") == "lost"
    back(page)
    assert not page.is_visible("#detail") and shown(page) == second
    back(page)
    assert page.text_content("#showing") == "1 to 48 of 60"
    back(page)
    assert page.text_content("#showing") == "1 to 48 of 62" and page.input_value("#search") == ""


def test_reasons_are_counted_by_code_and_a_chosen_one_shows(results, visit):
    with ResultsWriter(results) as writer:
        for scan_id, name in (("a.ply", "gn"), ("b.ply", "go_l"), ("c.ply", "prn")):
            reason = Reason(f"the face is uncertain around {name}", "uncertain_landmarks", [name])
            writer.put(scan_id, replace(writer[scan_id], reasons=(reason,)), writer.source(scan_id))
    page = visit()
    causes = [text.replace("\N{MULTIPLICATION SIGN}", "x") for text in page.locator("#causes button").all_inner_texts()]
    assert causes[0] == "3 x some landmarks are uncertain" and "1 x the file cannot be read" in causes
    page.click("#causes button")
    assert sorted(shown(page)) == ["a.ply", "b.ply", "c.ply"] and "uncertain" in page.inner_text("nav #cause")
    page.locator(".card", has_text="a.ply").click()
    assert page.inner_text("#detail-landmarks .doubted").startswith("gn ")
    page.keyboard.press("Escape")
    page.click("#cause")
    assert len(shown(page)) == 6 and not page.is_visible("#cause")


def test_a_cause_and_its_picture_fit_in_the_window(visit):
    page = visit()
    page.click(".card")
    for _ in range(3):
        for part in ("#detail-reasons", "#stage", "#detail-facts"):
            box = page.evaluate("part => document.querySelector(part).getBoundingClientRect().toJSON()", part)
            assert 0 < box["top"] <= box["bottom"] < WINDOW["height"] - 10
        assert page.evaluate("detail.scrollHeight <= detail.clientHeight")
        page.keyboard.press("ArrowRight")


def test_search_ignores_accents_however_they_are_encoded(results, visit):
    ids = [unicodedata.normalize(form, f"Zoë Sørby {form}") for form in ("NFC", "NFD")]
    with ResultsWriter(results) as writer:
        for scan_id in ids:
            writer.fail(scan_id, "it failed")
    page = visit()
    for words in ("ZOE", "zoë", "Zoe\N{COMBINING DIAERESIS}", "sorby"):
        page.fill("#search", words)
        assert set(shown(page)) == set(ids)


def test_stand_ins_and_duplicates_can_be_found(results, visit):
    with ResultsWriter(results) as writer:
        writer.put("twin.ply", writer["a.ply"], writer.source("a.ply"))
    (results.parent / "scans" / "c.ply").unlink()
    page = visit()
    page.click("#filters [value=stand-in]")
    assert shown(page) == ["c.ply"]
    page.click("#filters [value=duplicate]")
    assert shown(page) == ["a.ply", "twin.ply"] and "a.ply, twin.ply" in page.inner_text(".card")
