"""Real drags and keys, in the window of a small laptop. FASTLM_BROWSER=firefox runs them in Firefox."""

import io
import time
from contextlib import ExitStack

import numpy as np
import pytest
import trimesh
from PIL import Image

import fastlm
from fastlm.batch.editing import Editor
from fastlm.batch.store import ResultsWriter
from fastlm.review import surface
from fastlm.review.protocol import Protocol
from tests.reference.review import first_hit, reviewing, running

MARKUP = "<img src=x onerror=alert(1)> & 'so' on"
PATIENCE = 240_000  # ms: the first refit may have to compile
PLACES = """() => Object.fromEntries([...document.querySelectorAll('#stage > .overlay [data-name]')].map(
  marker => [marker.dataset.name, [marker.getScreenCTM().e, marker.getScreenCTM().f]]))"""
FRAMES = "() => new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))"


class Tab:
    def __init__(self, page):
        self.page, self.mouse = page, page.mouse

    def wait(self, selector, text=None):
        self.page.locator(selector, has_text=text).first.wait_for(state="attached")

    def settle(self):
        self.page.evaluate(FRAMES)
        self.wait("body:not(:has(#saved:has-text('Saving'))) #stage:not([aria-busy=true])")
        self.page.evaluate(FRAMES)

    def until(self, holds):
        deadline = time.monotonic() + PATIENCE / 1000
        while not holds():
            assert time.monotonic() < deadline
            time.sleep(0.2)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def enter(self, text):
        self.page.keyboard.type(text)
        self.press("Enter")

    def shows(self, scan_id):
        self.wait("body:has(#stage[aria-busy=false]) #id", scan_id)
        self.settle()

    def go(self, scan_id):
        self.page.locator("#rows li", has_text=scan_id).click()
        self.shows(scan_id)

    def places(self):
        return {name: np.array(pixel, float) for name, pixel in self.page.evaluate(PLACES).items()}

    def camera(self, landmarks):
        """(4, 2): from points with a 1 appended to pixels, going only by where the markers are on the screen."""
        places = self.places()
        return np.linalg.lstsq([[*landmarks[name], 1] for name in places], [*places.values()], rcond=None)[0]

    def hold(self, name, target):
        self.mouse.move(*self.places()[name].round())
        self.mouse.down()
        self.mouse.move(*target, steps=2)

    def drag(self, name, target):
        self.hold(name, target)
        self.mouse.up()
        self.settle()

    def click(self, pixel):
        self.mouse.click(*np.round(pixel))
        self.settle()


@pytest.fixture
def visit(browser):
    """Opens a tab on an address. No script may fail, and nothing may be asked of another address."""
    faults = []

    def visit(address, ready="#stage[aria-busy=false]"):
        page = stack.enter_context(browser.new_page(viewport={"width": 1366, "height": 657}))
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda one: one.url.startswith((address, "data:")) or faults.append(one.url))
        page.goto(address)
        tab = Tab(page)
        tab.wait(ready)
        tab.settle()
        return tab

    with ExitStack() as stack:
        yield visit
    assert not faults


def stored(results, scan_id):
    with Editor(results) as editor:
        return editor.view(scan_id)


def test_a_drag_is_refitted_live_and_stored_where_the_pointer_met_the_scan(client, visit, results, monkeypatch):
    monkeypatch.setattr(surface, "MOST_DRAWN", 3000)  # so that what is drawn is not the scan
    tab, before = visit(client.address), stored(results, "metres.ply")
    tab.go("metres.ply")
    tab.mouse.move(300, 200)
    tab.mouse.down()
    tab.mouse.move(250, 190)
    tab.mouse.up()
    tab.mouse.wheel(0, -60)
    tab.press("m")
    camera, places = tab.camera(before.result.landmarks), tab.places()
    target = (places["ch_l"] + [17, -12]).round()
    tab.hold("ch_l", target)
    tab.until(lambda: np.linalg.norm(tab.places()["vs_l"] - places["vs_l"]) > 2)  # a neighbour follows
    assert stored(results, "metres.ply").version == before.version
    tab.mouse.up()
    tab.settle()

    after = stored(results, "metres.ply").result
    origin = np.linalg.lstsq(camera[:3].T, target - camera[3], rcond=None)[0]
    wanted = first_hit(fastlm.read_scan(before.source.path), origin, np.cross(*camera[:3].T))
    assert after.manual == ("ch_l",) and np.linalg.norm(after.landmarks["ch_l"] - wanted) * 1000 < 0.1
    assert "Corner of the mouth" in tab.page.text_content("#landmark")

    tab.hold("ch_l", target + 30)
    tab.page.keyboard.press("Escape")
    tab.mouse.up()
    tab.press("ArrowUp", "ArrowUp")
    nudged = stored(results, "metres.ply").result.landmarks["ch_l"]
    assert 0.9 < np.linalg.norm(nudged - after.landmarks["ch_l"]) * 1000 < 2
    tab.page.reload()
    tab.shows("metres.ply")
    tab.press("Control+z")
    assert stored(results, "metres.ply").result.landmarks == after.landmarks
    tab.press("Control+z")
    assert stored(results, "metres.ply").result.landmarks == before.result.landmarks
    tab.press("Control+y", "Control+Shift+z")
    assert (stored(results, "metres.ply").result.landmarks["ch_l"] == nudged).all()


def test_a_spot_in_the_texture_is_drawn_where_the_pointer_finds_it(head, visit, tmp_path):
    scan, spot = head[0], np.array([31.0, -12.0])
    image = np.full((400, 400, 3), 160, np.uint8)  # a pixel to a mm, with the nose tip in the middle
    image[209:215, 228:234] = 255, 0, 255
    painting = trimesh.visual.TextureVisuals(scan.vertices[:, :2] / 400 + 0.5, image=Image.fromarray(image))
    trimesh.Trimesh(scan.vertices, scan.triangles, visual=painting, process=False).export(tmp_path / "a.obj")
    fastlm.detect_many(tmp_path, results := tmp_path / "results.h5", jobs=1)
    with reviewing(results) as client:
        tab = visit(client.address)
        tab.press("h")

        def painted():
            red, green, blue = np.array(Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB"), int).T
            return np.argwhere((np.minimum(red, blue) - green > 110)[270:1030, :600]) + np.array([270.5, 0.5])

        tab.until(lambda: len(painted()))
        pixels = painted()
        tab.press("t")
        assert not len(painted())
        tab.press("h")
        tab.drag("nl_l", pixels.mean(axis=0).round())
        tab.page.close()
    assert np.linalg.norm(stored(results, "a.obj").result.landmarks["nl_l"][:2] - spot) < 0.7  # a pixel is 0.4 mm


def test_the_routine_needs_only_the_keyboard(client, visit, results):
    tab = visit(client.address)
    tab.shows("broken.ply")
    tab.press("c")
    tab.enter(MARKUP)
    tab.press("x")
    tab.shows("lost.ply")
    tab.press("/")
    tab.enter("doubt")
    tab.shows("doubted.ply")
    assert tab.page.locator("#stage .flag").count() == 1
    tab.press("l", "v")
    assert stored(results, "doubted.ply").hidden == ("ch_l",)
    tab.press("/")
    tab.enter("ZOE")
    tab.shows("Zoë.ply")
    tab.press("s", *["Shift+ArrowLeft"] * 2, "Enter", *["Shift+ArrowRight"] * 4, "Enter")
    tab.wait("#millimetres:focus")
    tab.enter("70,5")
    height = tab.page.locator("#stage").bounding_box()["height"]
    assert stored(results, "Zoë.ply").units == pytest.approx(70.5 / (160 * 235 / height), rel=0.05)

    tab.press("/", "Backspace", "Escape")
    tab.go("doubted.ply")
    tab.press("a")
    decided = stored(results, "doubted.ply")
    assert (decided.status, decided.decision.by) == ("ok", "tester")
    assert stored(results, "broken.ply").decision.note == MARKUP
    assert MARKUP in tab.page.text_content("#rows") and tab.page.locator("img").count() == 0
    assert "2 of 4 doubtful settled" in tab.page.text_content("#tally")
    tab.page.go_back()
    tab.shows("doubted.ply")
    tab.page.select_option("#filter", "Excluded")
    tab.shows("broken.ply")
    tab.page.reload()
    tab.shows("broken.ply")
    assert tab.page.input_value("#filter") == "Excluded" and tab.page.input_value("#note") == MARKUP


def test_the_next_scan_is_fetched_before_it_is_asked_for(client, visit):
    tab = visit(client.address)
    count = "() => performance.getEntries().filter(entry => entry.name.endsWith('drawing')).length"
    tab.until(lambda: tab.page.evaluate(count) == 2)
    tab.page.route("**/drawing", lambda route: route.abort())
    tab.press("n")
    tab.shows("lost.ply")
    assert tab.page.is_hidden("#absent")


def test_three_clicks_rescue_a_failed_scan_and_choose_a_face(client, visit, results, head):
    tab, (_, marks, apart) = visit(client.address), head
    tab.go("two.ply")
    found = stored(results, "two.ply").result.landmarks
    other = marks.points + (0 if found["prn"][0] > apart[0] / 2 else apart)
    tab.press("w")
    camera = tab.camera(found)
    tab.press("f")
    for name in ("ex_r", "ex_l", "prn"):
        tab.wait("#prompt", {"ex_r": "right eye", "ex_l": "left eye", "prn": "nose"}[name])
        tab.click([*other[marks.names.index(name)], 1] @ camera)
    tab.wait("#work", "pointed out")
    chosen = stored(results, "two.ply")
    assert chosen.status == "ok" and np.linalg.norm(chosen.result.landmarks.points - other, axis=1).mean() < 5

    tab.go("lost.ply")
    tab.page.click("[data-command=find]")
    tab.wait("#prompt", "1 of 3")
    tab.settle()
    # A whole scan with no result is seen along its own z axis, and here that is the face frame's.
    shot = np.array(Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB"), int)[100:615, 270:870]
    columns = np.flatnonzero((shot[..., 0] > shot[..., 2]).any(axis=0))
    low, high = np.percentile(head[0].vertices[:, :2], [0.2, 99.8], axis=0)
    box, zoom = tab.page.locator("#stage").bounding_box(), np.ptp(columns) / (high - low)[0]
    middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    for step, name in enumerate(("ex_r", "ex_l", "prn"), 1):
        tab.wait("#prompt", f"{step} of 3")
        tab.click(middle + (marks[name][:2] - (low + high) / 2) * [zoom, -zoom])
    tab.wait("#status", "ok")
    assert np.linalg.norm(stored(results, "lost.ply").result.landmarks.points - marks.points, axis=1).mean() < 5


def test_two_tabs_and_a_running_writer_lose_no_edit(client, visit, results):
    first, second = visit(client.address), visit(client.address)
    for tab in (first, second):
        tab.page.bring_to_front()
        tab.go("two.ply")
    with second.page.expect_request("**/queue"):  # left unanswered, so that it does not hear of the change
        second.page.route("**/queue", lambda _: None, times=1)
    first.page.bring_to_front()
    first.press("x")
    second.page.bring_to_front()
    with second.page.expect_response("**/accept") as refusal:
        second.page.keyboard.press("a")
    assert refusal.value.status == 409 and stored(results, "two.ply").status == "excluded"
    second.wait("#status", "excluded")

    with ResultsWriter(results):
        second.page.keyboard.press("a")
        second.wait("#toast", "Another fastlm")
        assert stored(results, "two.ply").status == "excluded"
    second.settle()
    assert stored(results, "two.ply").status == "ok"
    first.page.bring_to_front()
    first.press("Control+z")
    first.wait("#toast", "was not stored")
    assert stored(results, "two.ply").decision.verdict == "accepted"


def test_a_protocol_is_picked_in_mirrored_pairs_and_saved(visit, tmp_path, head):
    with running(Protocol(None, tmp_path / "mine.h5").app()) as server:
        tab = visit(server.address, "#count:has-text('No landmarks')")
        box = tab.page.locator("#stage").bounding_box()
        middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
        for offset, name in (([-90, 30], "dimple"), ([2, -150], "brow"), ([60, 150], "slip")):
            tab.click(middle + offset)
            tab.wait("#name:focus")
            tab.enter(name)
        tab.press("Delete")
        tab.page.select_option("#known", label="ch_l · left cheilion")
        tab.settle()
        tab.drag("dimple_l", (middle + np.array([120, 10])).round())
        tab.page.reload()
        tab.wait("#count", "5 landmarks")
        tab.press("Control+s")
        tab.wait("#outcome", "fastlm detect")
        tab.page.close()
    model = fastlm.load_model(tmp_path / "mine.h5")
    picked = dict(zip(model.landmark_set().names, model.landmark_set().on(model.template.vertices), strict=True))
    assert [*picked] == ["dimple_l", "dimple_r", "brow", "ch_l", "ch_r"] and abs(picked["brow"][0]) < 0.01
    assert picked["dimple_l"][0] == pytest.approx(120 * 235 / box["height"], abs=0.5)
    assert np.allclose(picked["dimple_l"] * [-1, 1, 1], picked["dimple_r"], atol=0.01)
    assert fastlm.detect(head[0], model=model).landmarks.names == tuple(picked)
