import socket
from urllib.parse import urlsplit

import pytest
from click.testing import CliRunner

from fastlm.cli import main
from fastlm.review.app import make_app
from tests.reference.review import Client, Refused, running

REQUESTS = [("", None), ("page/study.js", None), ("api/open", b"{}"), ("api/queue", b'{"since": 0}')]


def test_every_request_needs_the_token_and_a_loopback_host_and_no_other_origin(client):
    port, token = urlsplit(client.address).port, urlsplit(client.address).path.strip("/")
    for path, body in REQUESTS:
        for prefix in ("/", f"/{token[:-1]}/", f"/{token}x/", f"//{token}/", "/%C3%A9/"):
            assert client.fetch(prefix + path, body)[0].status == 403
        for host in (f"elsewhere.example:{port}", f"127.0.0.1.example:{port}", f"localhost:{port}@x.example", ""):
            assert client.fetch(path, body, Host=host)[0].status == 403
        for origin in ("http://elsewhere.example", "null", "http://127.0.0.1:1", f"https://127.0.0.1:{port}"):
            assert client.fetch(path, body, Origin=origin)[0].status == 403
        assert client.fetch(path, body, Origin=f"http://127.0.0.1:{port}")[0].status == 200
        # As through `ssh -L 9000:127.0.0.1:PORT`.
        response = client.fetch(path, body, Host="localhost:9000", Origin="http://localhost:9000")[0]
        assert response.status == 200 and response.headers["cache-control"] == "no-store"
        assert "default-src 'none'" in response.headers["content-security-policy"]


def test_a_refused_edit_is_not_stored(client):
    state = client.ask("state", id="two.ply")
    body = f'{{"id": "two.ply", "seen": "{state["version"]}", "note": ""}}'.encode()
    assert client.fetch("api/exclude", body, Origin="http://elsewhere.example")[0].status == 403
    assert client.fetch("api/exclude")[0].status == 405
    assert client.ask("state", id="two.ply")["status"] == "review"


def test_only_the_studys_scans_are_served(client, study, tmp_path):
    other = tmp_path / "other.ply"
    other.write_bytes((study.parent / "scans" / "two.ply").read_bytes())
    for name in (str(other), "../scans/two.ply", "other.ply"):
        with pytest.raises(Refused, match="no scan has the id"):
            client.ask("drawing", scope={"id": name, "pose": None, "whole": True})
    for path in ("page/../app.py", "page/%2e%2e%2fapp.py", "page/study.html", "results.h5"):
        assert client.fetch(path)[0].status == 404
    assert client.fetch("api/_told", b"{}")[0].status == 404
    for body in (b"{", b"[]", b'{"path": "x"}'):
        assert client.fetch("api/state", body)[0].status == 400


def test_the_browser_is_started_with_a_ticket_that_works_once():
    with running(make_app("study.html", [], name="<b>x</b>")) as server:
        assert urlsplit(server.address).hostname == "127.0.0.1"
        assert Client(server.ticket).fetch()[0].headers["location"] == urlsplit(server.address).path
        assert Client(server.ticket).fetch()[0].status == 403
        assert b"<b>x" not in Client(server.address).fetch()[1]


def test_wrong_calls_say_why(results, tmp_path):
    (tmp_path / "notes.h5").write_text("no HDF5")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for words, status, text in [
            ([results, "--port", taken.getsockname()[1]], 2, "choose another"),
            ([results, "-o", "new.h5"], 2, "for a model"),
            ([], 2, "give a results file"),
            (["-o", results], 2, "it is a results file"),
            ([tmp_path / "notes.h5"], 1, "notes.h5"),
            ([tmp_path / "absent.h5"], 1, "absent.h5"),
        ]:
            done = CliRunner().invoke(main, ["review", "--no-browser", *map(str, words)])
            assert (done.exit_code, text in done.output) == (status, True), done.output
