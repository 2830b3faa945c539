"""A client of `fastlm review` that shares no code with its page, and a slow, plain ray cast."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np

import fastlm
from fastlm.batch.editing import Editor
from fastlm.review.serving import Server
from fastlm.review.study import Study


class Refused(Exception):
    """Its arguments are the status and the text."""


class Client:
    def __init__(self, address):
        self.address = address

    def fetch(self, path="", body=None, **headers):
        """(response, its body). A path with a leading slash goes without the token."""
        parts = urlsplit(self.address)
        connection = HTTPConnection(parts.hostname, parts.port, timeout=600)
        try:
            target = path if path.startswith("/") else parts.path + path
            connection.request("GET" if body is None else "POST", target, body, headers)
            response = connection.getresponse()
            return response, response.read()
        finally:
            connection.close()

    def ask(self, action, **values):
        response, body = self.fetch(f"api/{action}", json.dumps(values, default=np.ndarray.tolist).encode())
        if response.status != 200:
            raise Refused(response.status, body.decode())
        if response.headers["content-type"] == "image/jpeg":
            return body
        start = 8 + int.from_bytes(body[:8], "little")
        plain, places = json.loads(body[8:start])
        return plain | {name: np.frombuffer(body, kind, size, start + at) for name, (kind, at, size) in places.items()}

    def act(self, action, state, **values):
        return self.ask(action, id=state["id"], seen=state["version"], **values)


def scope_of(state, whole=False):
    return {"id": state["id"], "pose": state.get("pose"), "whole": whole}


def from_the_front(state, x, y):
    """A line of sight through (x, y) mm from the nose tip, as the keywords of `preview` and `place`."""
    back = np.linalg.inv(np.reshape([*state["pose"], 0, 0, 0, 1], (4, 4)))[:3]
    return {"scope": scope_of(state), "ray": {"origin": back @ [x, y, 0, 1], "direction": -back[:, 2]}}


def first_hit(scan, origin, direction):
    """By solving for every triangle (Moller and Trumbore), in double precision. None for a miss."""
    a, b, c = scan.vertices[scan.triangles.T]
    across, offset = np.cross(direction, c - a), origin - a
    up = np.cross(offset, b - a)
    with np.errstate(all="ignore"):
        size = ((b - a) * across).sum(axis=1)
        u, v, t = (offset * across).sum(axis=1) / size, up @ direction / size, ((c - a) * up).sum(axis=1) / size
        hits = t[(u >= 0) & (v >= 0) & (u + v <= 1)]
    return origin + hits.min() * np.asarray(direction) if len(hits) else None


@contextmanager
def running(app):
    """The server, in a thread of this process."""
    server = Server(app)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


@contextmanager
def reviewing(results):
    with Editor(results, by="tester") as editor, running(Study(editor, results.parent / "marks").app()) as server:
        yield Client(server.address)


@contextmanager
def command(path, *options):
    """A client of the real command, which is killed when the block ends."""
    home = dict.fromkeys(("XDG_CONFIG_HOME", "APPDATA"), str(path.parent))
    line = [sys.executable, "-m", "fastlm", "review", path, "--no-browser", *options]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=os.environ | home) as process:
        try:
            client = Client(process.stdout.readline().strip())
            client.process = process
            yield client
        finally:
            process.kill()


def lost_to_kills(results, actions, rng):
    """Kill a new server right after each of these edits, on random scans. How many does the file then lack?"""
    with fastlm.open_results(results) as stored:
        ids, names = [*stored], stored.landmark_names
    wanted, lost = {}, set()  # (id, what) to (the edit's number, its value)
    for number, action in enumerate(actions):
        scan_id, name = ids[rng.integers(len(ids))], names[rng.integers(len(names))]
        with command(results) as client:
            state = client.ask("state", id=scan_id)
            if action == "place":
                state = client.act(action, state, name="prn", **from_the_front(state, *rng.uniform(-3, 3, 2)))
                wanted[scan_id, "prn"] = number, state["points"][names.index("prn")]
            elif action == "hide":
                client.act(action, state, name=name)
                wanted[scan_id, name] = number, "hidden"
            elif action == "scale":
                client.act(action, state, units=(units := state["mmPerUnit"] * rng.uniform(0.99, 1.01)))
                wanted[scan_id, "units"] = number, units
            else:
                client.act(action, state, note=f"note {number}")
                wanted[scan_id, "decision"] = number, (action[:6], f"note {number}")
        with Editor(results) as editor:
            for (scan_id, what), (made, value) in wanted.items():
                view = editor.view(scan_id)
                held = {name: view.result.landmarks[name].tolist() for name in view.result.manual}
                held |= dict.fromkeys(view.hidden, "hidden") | {"units": view.result.mm_per_unit}
                held["decision"] = view.decision and (view.decision.verdict[:6], view.decision.note)
                lost |= {made} if held.get(what) != value else set()
    return len(lost)
