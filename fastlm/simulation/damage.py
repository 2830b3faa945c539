"""What software does to a scan after the scanner: cutting, closing, smoothing over and thinning it.

Each kind works in the working frame, and says which true points lost their skin.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastlm.core.landmarks import Landmarks
from fastlm.core.scan import Scan
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import move
from fastlm.simulation.capture import INVENTED, OUTSIDE, SEEN, Simulated
from fastlm.simulation.head import Head, unusual
from fastlm.simulation.mouth import with_dropped_jaw, with_mouth_replaced
from fastlm_kernels.arrays import Floats, Ints

CENTRE, RADIUS = np.array([0, 10, -95], np.float32), 85.0  # mm: of the head, about which a patch is laid
OFF_SKIN = 1.5  # mm: made-up surface that is nearer to the skin is as good as a scanner's
FEATURES = ("prn", "prn", "ps_l", "ps_r", "sto", "pg", "al_l", "al_r")  # where scanners lose the surface oftenest

# The head, and what became of each of `Head.points`: SEEN for no change.
Damage = tuple[Head, Ints | int]


def damaged(made: Simulated, kind: str, lips: Ints, rng: np.random.Generator) -> Simulated:
    """The scan after one of TRAINED or HELD_OUT. `lips` are as `lip_rows` gives them."""
    mesh = Mesh.of(move(made.pose, made.scan.vertices), np.asarray(made.scan.triangles))
    marks = Landmarks(made.landmarks.names, move(made.pose, made.landmarks.points))
    head, back = Head(mesh, move(made.pose, made.dense), marks), np.linalg.inv(made.pose)
    head, fates = _opened(head, lips, rng) if kind == "open mouth" else _KINDS[kind](head, rng)
    states = np.concatenate([made.dense_visibility, made.visibility])
    if isinstance(fates, np.ndarray):
        fates = fates[len(mesh.vertices) :]
        states = np.where((fates == SEEN) | (states == OUTSIDE), states, fates).astype(np.int8)
    scan = Scan(move(back, head.mesh.vertices), head.mesh.triangles, name=made.scan.name)
    if scan.triangles is None:  # nothing would be left
        return made
    marks, count = Landmarks(marks.names, move(back, head.landmarks.points)), len(made.dense)
    return Simulated(scan, move(back, head.dense), marks, states[:count], states[count:], made.pose)


def _with_vertices(head: Head, points: Floats) -> Head:
    return replace(head, mesh=Mesh.of(points[: len(head.mesh.vertices)], head.mesh.triangles))


def _without(head: Head, gone: np.ndarray) -> Damage:
    a, b, c = gone[head.mesh.triangles.T]
    return replace(head, mesh=Mesh(head.mesh.vertices, head.mesh.triangles[~(a | b | c)])), gone * OUTSIDE


def _site(head: Head, rng: np.random.Generator) -> Floats:
    return head.landmarks[rng.choice(FEATURES if rng.random() < 0.5 else head.landmarks.names)] + rng.normal(0, 3, 3)


def _plane(
    head: Head, name: str, outward: tuple[int, int, int], depth: float, tilt: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A plane's normal, and how far each point lies beyond it."""
    normal = rng.normal(outward, tilt)
    normal /= np.linalg.norm(normal)
    return normal, (head.points() - head.landmarks[name]) @ normal + depth


def _flattened(head: Head, normal: Floats, beyond: Floats, rng: np.random.Generator) -> Damage:
    rounding = rng.choice([0, rng.uniform(0, 2)], p=[0.6, 0.4])
    drop = (beyond + np.hypot(beyond, rounding)) / 2
    return _with_vertices(head, head.points() - drop[:, None] * normal), (drop > OFF_SKIN) * INVENTED


def _capped(head: Head, rng: np.random.Generator) -> Damage:
    """A part that left the field of view, closed by a flat cap."""
    side = rng.choice([-1, 1])
    parts = [
        ("prn", (0, 0, 1), 3 + 17 * rng.random() ** 2),
        ("me", (0, -1, 0), 4 + 26 * rng.random() ** 1.5),
        ("zy_l" if side > 0 else "zy_r", (side, 0, 0), rng.uniform(-5, 15)),
        ("m", (0, 1, 0), rng.uniform(-5, 22)),
    ]
    return _flattened(head, *_plane(head, *parts[rng.choice(4, p=[0.4, 0.35, 0.15, 0.1])], 0.15, rng), rng)


def _cut(head: Head, rng: np.random.Generator) -> Damage:
    """The head ends about the nose, as in a brain's MRI, or about the eyes, as in a dentist's CT."""
    part = ("sn", (0, -1, 0), rng.uniform(-28, 8)) if rng.random() < 0.75 else ("se", (0, 1, 0), rng.uniform(-25, 15))
    normal, beyond = _plane(head, *part, 0.12, rng)
    return _flattened(head, normal, beyond, rng) if rng.random() < 0.35 else _without(head, beyond > 0)


def _holed(head: Head, rng: np.random.Generator) -> Damage:
    return _without(head, np.linalg.norm(head.points() - _site(head, rng), axis=1) < rng.uniform(6, 26))


def _patched(head: Head, site: Floats, reach: float, lift: float, roughness: float, rng: np.random.Generator) -> Damage:
    """The surface round a site, replaced by a smooth one that meets its rim, as a hole filler's does."""
    arms = head.points() - CENTRE
    lengths = np.linalg.norm(arms, axis=1) + 1e-6
    axes = np.linalg.svd((site - CENTRE)[None])[2]
    u, v = (arms @ axes[1:].T).T * (RADIUS / reach / lengths)
    out = np.where(arms @ (site - CENTRE) > 0, np.hypot(u, v), np.inf)
    rows, count = np.flatnonzero(out < 1.15), len(head.mesh.vertices)
    u, v, out = u[rows], v[rows], out[rows]
    terms, rim = np.column_stack([u**0, u, v, u * v, u * u - v * v]), (out > 0.9) & (rows < count)
    if rim.sum() < 12:
        return head, SEEN
    surface = terms @ np.linalg.solve(
        terms[rim].T @ terms[rim] + np.diag([0, 1, 1, 4, 4]), lengths[rows[rim]] @ terms[rim]
    )
    waves = np.sin(np.column_stack([u, v]) @ rng.normal(0, reach / 5, (2, 6)) + rng.uniform(0, 7, 6)).sum(axis=1)
    share = np.clip((1 - out) / rng.uniform(0.1, 0.4), 0, 1)
    rise = np.zeros(len(arms))
    rise[rows] = share**2 * (3 - 2 * share) * (surface + lift * (1 - out**2) + roughness * waves - lengths[rows])
    lost = np.abs(rise) > OFF_SKIN
    lost[rows] |= (out < 0.6) & (reach > 18)  # skin that a wide patch happens to meet was not measured either
    return _with_vertices(head, CENTRE + arms * (1 + rise / lengths)[:, None]), lost * INVENTED


def _filled(head: Head, rng: np.random.Generator) -> Damage:
    reach = rng.uniform(9, 28)
    return _patched(head, _site(head, rng), reach, rng.normal(0, 0.08 * reach), 0, rng)


def _smeared(head: Head, rng: np.random.Generator) -> Damage:
    """Hair in an ear's place, or the skin that closes a watertight mesh beyond what was scanned."""
    side = rng.choice([-1, 1])
    if rng.random() < 0.7:
        site, reach = head.landmarks["t_l" if side > 0 else "t_r"] + rng.normal([0, 3, -8], 7), rng.uniform(28, 52)
        return _patched(head, site, reach, rng.uniform(-3, 14), rng.uniform(0, 1) ** 2, rng)
    site = head.landmarks[rng.choice(["me", "m", "go_l", "go_r"])] * [1, 1.2, 1] + rng.normal([0, 0, -20], 8)
    return _patched(head, site, rng.uniform(30, 55), rng.normal(0, 6), 0, rng)


def _opened(head: Head, lips: Ints, rng: np.random.Generator) -> Damage:
    gap, filled = head.landmarks["sts"][1] - head.landmarks["sti"][1], rng.random() < 0.6
    if gap < 4:
        return with_dropped_jaw(head, lips, rng.uniform(8, 55), rng, filled=filled), SEEN
    return with_mouth_replaced(head, lips, rng, filled=filled), SEEN


def decimated(mesh: Mesh, cell: float, rng: np.random.Generator) -> Mesh:
    """One vertex in each cube of this side, at the mean of those that were there."""
    cubes = np.floor(mesh.vertices / cell + rng.random(3)).astype(np.int64) @ [2**40, 2**20, 1]
    _, rows, counts = np.unique(cubes, return_inverse=True, return_counts=True)
    triangles = rows[mesh.triangles]
    vertices = np.column_stack([np.bincount(rows, axis) / counts for axis in mesh.vertices.T])
    return Mesh.of(vertices, triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)])


def _noisy(head: Head, rng: np.random.Generator) -> Damage:
    return _with_vertices(
        head, head.mesh.vertices + rng.normal(0, rng.uniform(0.1, 0.6), head.mesh.vertices.shape)
    ), SEEN


def _terraced(head: Head, rng: np.random.Generator) -> Damage:
    """Depth in steps, as a coarse depth camera or thick slices leave it."""
    normal, depth = _plane(head, "prn", (0, 0, 1), 0, 0.3, rng)
    step = rng.uniform(1, 3)
    return _with_vertices(head, head.points() + (step * np.rint(depth / step) - depth)[:, None] * normal), SEEN


def _striped(head: Head, rng: np.random.Generator) -> Damage:
    """Bands that a line scanner missed."""
    period = rng.uniform(18, 40)
    return _without(head, _plane(head, "prn", (0, 1, 0), rng.uniform(0, 40), 0.5, rng)[1] % period < rng.uniform(3, 9))


def _stepped(head: Head, rng: np.random.Generator) -> Damage:
    """Two cameras' halves that do not meet."""
    halves = np.sign(_plane(head, "prn", (1, 0, 0), rng.normal(0, 12), 0.2, rng)[1])
    return _with_vertices(head, head.points() + halves[:, None] * rng.normal(0, 0.6, 3)), SEEN


def _rippled(head: Head, rng: np.random.Generator) -> Damage:
    """The waves of a projected pattern, on a subject who moved."""
    waves = np.sin(_plane(head, "prn", (0, 1, 0), 0, 0.4, rng)[1] * 2 * np.pi / rng.uniform(6, 25))
    return _with_vertices(head, head.points() + np.outer(waves, [0, 0, rng.uniform(0.3, 1)])), SEEN


_KINDS: dict[str, Callable[[Head, np.random.Generator], Damage]] = {
    "reshaped": lambda head, rng: (unusual(head, rng, rng.uniform(0.5, 2.5), 4), SEEN),  # another person, cheaply
    "cap": _capped,
    "cut": _cut,
    "hole": _holed,
    "filled hole": _filled,
    "smear": _smeared,
    "coarse": lambda head, rng: (replace(head, mesh=decimated(head.mesh, rng.uniform(3, 8), rng)), SEEN),
    "noise": _noisy,
    "terraces": _terraced,
    "stripes": _striped,
    "step": _stepped,
    "ripples": _rippled,
}
# Each kind's share of the damage that training and calibration see. They never see the others.
TRAINED = {
    "cap": 0.2,
    "cut": 0.12,
    "hole": 0.1,
    "filled hole": 0.14,
    "smear": 0.15,
    "open mouth": 0.19,
    "coarse": 0.05,
    "noise": 0.05,
}
HELD_OUT = ("terraces", "stripes", "step", "ripples")
