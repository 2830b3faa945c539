"""One simulated scan, landmarked and scored, for each of the accuracy tables."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

import fastlm
from fastlm.model import Model
from fastlm.recipe.population import EXPRESSIONS, Population
from fastlm.result import VISIBILITIES
from fastlm.simulation import RIGS, Scanner, random_scanner, scan_head
from fastlm.simulation.faceless import faceless
from fastlm.simulation.head import CONDITIONS, bulged, with_condition
from fastlm.surface.closest import SurfaceIndex
from fastlm.surface.mesh import Mesh
from fastlm.surface.pose import move, scale_of
from fastlm_kernels.normals import vertex_normals

REPORTED = 5150  # the seed of the docs' tables
CLASSIC = [
    "g",
    "n",
    "prn",
    "sn",
    "ls",
    "li",
    "pg",
    *(f"{name}_{side}" for name in ("en", "ex", "ac", "sbal", "cph", "ch") for side in "lr"),
]
AGES = {"under 1": (0, 1), "1 to 5": (1, 5), "5 to 15": (5, 15), "20 to 55": (20, 55), "over 60": (60, 85)}
# A group is ICT's neutral adults on a clinic's scanner, but for what it names.
GROUPS = {
    "neutral": {},
    "neutral, fine scanner": {"scanner": {"cameras": RIGS["round"], "resolution": 1.0, "bridging": 0.5, "blur": 0.3}},
    "neutral, the head's own mesh": {"scanner": {"cameras": RIGS["round"], "modelled": True}},
    "any expression": {"expressions": list(EXPRESSIONS)[1:]},
    **{name: {"expressions": [name]} for name in ("smile", "open mouth", "closed eyes")},
    **{f"Anny, {name}": {"source": "anny", "years": years} for name, years in AGES.items()},
    "beard": {"beard": True},
    **{name: {"condition": name} for name in CONDITIONS},
    **{f"one camera, {yaw} degrees": {"scanner": {"cameras": ((yaw, -8),)}} for yaw in (0, 30, 60)},
    "half a face": {"scanner": {"cuts": ((1, 0, 0, 8),)}},
    **{f"{step} mm mesh": {"scanner": {"resolution": step}} for step in (1, 2, 3)},
    **{f"{noise} mm noise": {"scanner": {"noise": noise}} for noise in (0.5, 1)},
}
DEFORMED = ("prn", "al_l", "ch_l", "li", "ex_l", "en_l", "pg", "chk_l")
DEFORMATION, DEFORMATION_WIDTH = 5.0, 12.0  # mm


@dataclass(frozen=True)
class Bench:
    population: Population
    model: Model
    seed: int

    def rng(self, table, number):
        return np.random.default_rng([self.seed, zlib.crc32(table.encode()), number])


@dataclass(frozen=True)
class Score:
    errors: np.ndarray  # mm, by landmark
    radii: np.ndarray
    states: np.ndarray  # as the result gives them
    classic: np.ndarray  # the rows of the landmarks that raters agree on best
    dense: np.ndarray  # the mean error of the dense points
    size: float  # over the mean adult's
    review: bool
    offsets: np.ndarray  # (L, 3): the landmarks' errors along the axes of the face


def score(bench, simulated):
    """None if no face is found."""
    try:
        result = fastlm.detect(simulated.scan, model=bench.model, units="mm")
    except fastlm.NoFaceError:
        return None
    return Score(
        np.linalg.norm(result.landmarks.points - simulated.landmarks.points, axis=1),
        np.array(list(result.uncertainty.values())),
        np.array([VISIBILITIES.index(state) for state in result.visibility.values()]),
        np.isin(result.landmarks.names, CLASSIC),
        np.linalg.norm(result.dense - simulated.dense, axis=1).mean(),
        1 / scale_of(simulated.pose),
        result.status == "review",
        (result.landmarks.points - simulated.landmarks.points) @ simulated.pose[:3, :3].T / scale_of(simulated.pose),
    )


def sitting(
    bench, rng, source="ict", expressions=("neutral",), years=(30, 30), beard=False, condition=None, scanner=None
):
    head = bench.population.head(rng, source, rng.choice(expressions), rng.uniform(*years))
    head = with_condition(head, condition, rng) if condition else head
    return scan_head(
        head, replace(random_scanner(rng), **{"crop": None, "cuts": (), **(scanner or {})}), rng, beard=beard
    )


def in_group(bench, case):
    name, number = case
    return score(bench, sitting(bench, bench.rng(name, number), **GROUPS[name]))


def of_anyone(bench, case):
    hard, number = case
    return score(bench, bench.population.any_scan(bench.rng(f"hard {hard}", number), hard=hard))


def without_face(bench, case):
    kind, number = case
    rng = bench.rng(kind, number)
    try:
        return fastlm.detect(faceless(kind, bench.population.anyone(rng), rng), model=bench.model).status
    except fastlm.NoFaceError:
        return "refused"


def on_surface(bench, number):
    """(the share of seen points that are observed, the share of observed ones on the scan, the folded triangles)."""
    simulated = sitting(bench, bench.rng("surface", number))
    result = fastlm.detect(simulated.scan, model=bench.model)
    near = (
        SurfaceIndex(Mesh.of(simulated.scan.vertices, simulated.scan.triangles))
        .closest(result.dense[result.observed], 0.3)
        .found
    )
    facing = []
    for points in (move(result.pose, result.dense), bench.model.template.vertices):
        a, b, c = points[result.triangles.T]
        facing.append(np.cross(b - a, c - a))
    return result.observed[simulated.seen].mean(), near.mean(), ((facing[0] * facing[1]).sum(axis=1) <= 0).sum()


def deformed(bench, case):
    """The share of a deformation at a landmark that the landmark follows."""
    place, axis, number = case
    head, anchors = bench.population.head(bench.rng("deformed", number)), bench.model.anchors("farkas")
    normals = vertex_normals(np.require(head.dense, np.float32, "CW"), bench.model.template.triangles)
    normal = normals[np.linalg.norm(head.dense - head.landmarks[place], axis=1) < 8].mean(axis=0)
    sideways = np.cross([0, 1, 0], normal)
    direction = (normal, sideways, np.cross(normal, sideways))[axis] * (-1) ** number
    shift, found = DEFORMATION * direction / np.linalg.norm(direction), []
    for one in (head, bulged(head, head.landmarks[place], DEFORMATION_WIDTH, shift)):
        simulated = scan_head(one, Scanner(RIGS["round"], resolution=1.2), bench.rng("scanner", number), clothes=False)
        points = fastlm.detect(simulated.scan, model=bench.model).landmarks.points
        found.append(move(simulated.pose, points[anchors.names.index(place)]))
    return (found[1] - found[0]) @ shift / DEFORMATION**2
