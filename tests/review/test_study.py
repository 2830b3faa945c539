import os
import sys

import numpy as np
import pytest

import fastlm
from fastlm.batch.store import ResultsWriter
from fastlm.batch.store.journal import journal_path
from fastlm.review import surface
from tests.reference.review import Refused, command, first_hit, from_the_front, lost_to_kills, reviewing, scope_of
from tests.reference.true_results import run


def test_a_point_lands_on_the_full_scan_and_is_refitted_as_detect_would(client, results, study, monkeypatch):
    monkeypatch.setattr(surface, "MOST_DRAWN", 1500)
    state, scan = client.ask("state", id="metres.ply"), fastlm.read_scan(study.parent / "scans" / "metres.ply")
    drawing = client.ask("drawing", scope=scope_of(state))
    assert drawing["simplified"] and 500 < len(drawing["triangles"]) / 3 <= 1500
    aim = from_the_front(state, 2.3, -1.7)
    tried = client.ask("preview", name="prn", **aim)
    assert client.ask("state", id="metres.ply")["version"] == state["version"]
    placed = client.act("place", state, name="prn", **aim)
    with fastlm.open_results(results) as stored:
        result = stored["metres.ply"]
    assert np.linalg.norm(result.landmarks["prn"] - first_hit(scan, **aim["ray"])) * 1000 < 0.001
    fresh = fastlm.detect(scan, pinned={"prn": result.landmarks["prn"]})
    assert result.landmarks == fresh.landmarks and result.manual == ("prn",) and tried["points"] == placed["points"]
    assert np.abs(result.dense - fresh.dense).max() * 1000 < 1e-4  # stored in single precision
    with pytest.raises(Refused, match="off the scan"):
        client.act("place", placed, name="prn", **from_the_front(state, 0, 900))


def test_a_stale_edit_or_undo_is_refused_and_so_is_one_beside_a_writer(client, results):
    first = client.ask("state", id="two.ply")
    second = client.act("accept", first, note="the left one")
    fastlm.exclude(results, "two.ply", note="withdrew")
    for action, state, values in (("accept", first, {"note": ""}), ("restore", second, {"to": first["version"]})):
        with pytest.raises(Refused, match="409"):
            client.act(action, state, **values)
    state = client.ask("state", id="two.ply")
    with ResultsWriter(results), pytest.raises(Refused, match="423"):
        client.act("undecide", state)
    assert client.ask("state", id="two.ply")["decision"]["note"] == "withdrew"


def test_the_queue_sends_only_what_changed_and_keeps_its_order(client, results):
    first = client.ask("queue", since=0)
    rows = sorted(first["rows"], key=lambda row: row["rank"])
    assert [row["status"] for row in rows] == ["failed", "failed", "review", "review", "ok", "ok"]
    client.act("accept", client.ask("state", id="two.ply"), note="fine")
    second = client.ask("queue", since=first["since"])
    was = next(row for row in rows if row["id"] == "two.ply")
    assert second["rows"] == [was | {"status": "ok", "verdict": "accepted", "note": "fine"}]
    run("remove", results, "metres.ply")
    third = client.ask("queue", since=second["since"])
    assert (third["rows"], third["gone"]) == ([], ["metres.ply"])


def test_remove_erases_a_note_while_the_server_runs(client, results):
    client.act("exclude", client.ask("state", id="two.ply"), note="Mrs Example withdrew")
    client.ask("visit", id="two.ply", filter="Excluded")

    def traces(text):
        return [file.name for file in results.parent.rglob("*") if file.is_file() and text in file.read_bytes()]

    assert traces(b"Mrs Example")
    run("remove", results, "two.ply")
    assert os.name == "nt" or not traces(b"Mrs Example")  # there, a deleted file lasts until its reader lets go
    assert client.ask("open")["place"]["id"] is None
    assert not traces(b"Mrs Example") and not traces(b"two.ply")
    with pytest.raises(Refused, match="no scan has the id"):
        client.ask("drawing", scope={"id": "two.ply", "pose": None, "whole": True})


def test_a_new_start_returns_to_the_same_scan(results):
    with reviewing(results) as client:
        client.ask("visit", id="Zoë.ply", filter="Undecided")
    with reviewing(results) as client:
        assert client.ask("open")["place"] == {"id": "Zoë.ply", "filter": "Undecided"}


def test_the_dense_points_stand_in_for_a_scan_that_has_changed(head, tmp_path):
    fastlm.write_scan(head[0], scan := tmp_path / "scans" / "a.ply")
    fastlm.detect_many(scan.parent, tmp_path / "results.h5", jobs=1)
    fastlm.write_scan(fastlm.Scan(head[0].vertices + 5, head[0].triangles), scan)
    with reviewing(tmp_path / "results.h5") as client:
        state = client.ask("state", id="a.ply")
        drawing = client.ask("drawing", scope=scope_of(state))
        assert "changed or moved" in drawing["absent"] and len(drawing["vertices"]) == len(state["dense"])
        with pytest.raises(Refused, match="changed or moved"):
            client.act("place", state, name="prn", **from_the_front(state, 0, 0))


def test_a_kill_loses_no_acknowledged_edit(results):
    assert lost_to_kills(results, ["place", "exclude"], np.random.default_rng(0)) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="terminate() is a kill there")
def test_a_stopped_server_leaves_a_file_that_stands_alone(results):
    with command(results, "--by", "A. Rater") as client:
        client.act("accept", client.ask("state", id="two.ply"), note="")
        client.process.terminate()
        assert client.process.wait() == 0
    assert not journal_path(results).exists()
    with fastlm.open_results(results) as stored:
        assert stored.decision("two.ply").by == "A. Rater"
