"""What `fastlm review` stores, and that a kill loses none of it."""

import numpy as np
import trimesh

import fastlm
from benchmarks.accuracy import table
from fastlm.simulation import simulate
from tests.reference.review import first_hit, from_the_front, lost_to_kills, reviewing, scope_of

ACTIONS = ("place", "hide", "scale", "accept", "exclude")


def review_points(bench, _):
    """A stored point against a plain ray cast on the file's own triangles, on a scan that is split ever finer."""
    scan, rng, rows = simulate(bench.model, bench.seed, resolution=1.0).scan, bench.rng("review", 0), []
    for number, splits in enumerate((0, 2)):
        for _ in range(splits):
            scan = fastlm.Scan(*trimesh.remesh.subdivide(scan.vertices, scan.triangles))
        # Rough, so that the simplified mesh that is drawn does not lie on it.
        rough = scan.vertices + rng.normal(0, 0.1, scan.vertices.shape)
        fastlm.write_scan(fastlm.Scan(rough, scan.triangles), file := bench.folder / f"dragged-{number}" / "a.ply")
        fastlm.detect_many(file.parent, results := file.with_name("results.h5"), model=bench.model, jobs=1)
        read, errors = fastlm.read_scan(file), []
        with reviewing(results) as client:
            state = client.ask("state", id="a.ply")
            drawn = len(client.ask("drawing", scope=scope_of(state))["triangles"]) // 3
            for x, y in rng.uniform(-15, 15, (bench.count(5), 2)):
                aim = from_the_front(state, x, y)
                if (wanted := first_hit(read, **aim["ray"])) is not None:
                    state = client.act("place", state, name="prn", **aim)
                    with fastlm.open_results(results) as stored:
                        errors.append(np.linalg.norm(stored["a.ply"].landmarks["prn"] - wanted) * state["mmPerUnit"])
        rows.append((len(read.vertices), len(read.triangles), drawn, len(errors), float(max(errors))))
    yield table("review-points", "Vertices | Triangles | Drawn | Points | Largest error", rows)


def review_kills(bench, _):
    folder, rng = bench.folder / "killed", bench.rng("kills", 0)
    for number in range(3):
        fastlm.write_scan(simulate(bench.model, bench.seed + number, resolution=2).scan, folder / f"{number}.ply")
    fastlm.detect_many(folder, folder / "results.h5", model=bench.model, jobs=1)
    actions = rng.choice(ACTIONS, bench.count(30)).tolist()
    lost = lost_to_kills(folder / "results.h5", actions, rng)
    yield table(
        "review-kills",
        "Kills | Of those, after a refit | Edits lost",
        [(len(actions), sum(map(actions.count, ACTIONS[:3])), lost)],
    )


PARTS = (review_points, review_kills)
