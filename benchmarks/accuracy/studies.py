"""What follows detection: measures and asymmetry."""

from dataclasses import replace
from itertools import product

import numpy as np
from pykdtree.kdtree import KDTree

from benchmarks.accuracy import apart, mean, percent, population, table
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.transforms import FLIP, move
from fastlm.measuring import measure
from fastlm.measuring.asymmetry import Mirror
from fastlm.simulation import Scanner, random_scanner, scan_head
from fastlm.simulation.head import bulged
from fastlm_kernels.normals import vertex_normals

SEED = 8_000_000  # no training uses these
BULGE, BULGE_WIDTH = 3.0, 12.0  # mm
SCANNERS = {"The exact surface": Scanner(modelled=True), "Three cameras": Scanner()}


def found_and_true(bench, number):
    rng = np.random.default_rng(SEED + number)
    made = scan_head(population().head(rng), random_scanner(rng), rng)
    if result := bench.detect(made.scan, units="mm"):
        seen = {"observed": np.ones_like(result.observed), "visibility": dict.fromkeys(result.landmarks, "seen")}
        return result, replace(result, landmarks=made.landmarks, dense=made.dense, **seen)


def measures(bench, run):
    """Measures on detected scans against the same on the true points."""
    both = zip(*filter(None, run(found_and_true, range(bench.count(200)))), strict=True)
    found, true = (measure({str(row): one for row, one in enumerate(results)}, jobs=1) for results in both)
    errors, stated = found.values - true.values, found.uncertainties

    def row(name, chosen):
        given = np.isfinite(errors) & chosen
        sizes = mean(errors[given]), mean(np.abs(errors[given])), mean(stated[given])
        return name, percent(given[:, chosen]), *sizes, percent(np.abs(errors[given]) <= stated[given])

    heading = "Measure | Given, % | Bias | Mean error | Mean stated uncertainty | Truth within it, %"
    for title, keys in {"measures": [one.kind for one in found.measures], "each-measure": found.names}.items():
        yield table(title, heading, [row(key, np.array(keys) == key) for key in dict.fromkeys(keys)])


def swollen(bench, case):
    """An exactly symmetric head, without and with a swelling of the left cheek, through scanning and detection."""
    scanner, number = case
    head, template = population().head(np.random.default_rng(SEED + number)), bench.model.template
    source, vertices = population().sources["ict"].mean, head.mesh.vertices
    mesh = Mesh.of((vertices + vertices[KDTree(source).query(source * FLIP)[1]] * FLIP) / 2, head.mesh.triangles)
    dense = (head.dense + head.dense[template.mirror] * FLIP) / 2
    even, top, outcomes = replace(head, mesh=mesh, dense=dense), apart(dense, head.landmarks["chk_l"]).argmin(), []
    shift = BULGE / head.size * vertex_normals(dense.astype(np.float32), template.triangles)[top]
    for shape in (even, bulged(even, dense[top], BULGE_WIDTH, shift)):
        made = scan_head(shape, SCANNERS[scanner], np.random.default_rng(number), hair=False, clothes=False)
        result = bench.detect(made.scan, units="mm")
        outcomes.append(Mirror(template).asymmetry(move(result.pose, result.dense), result.observed))
    away, gaps = apart(result.dense, made.dense[top]), outcomes[1].gaps
    peak = np.nanargmax(np.where(away < 2 * BULGE_WIDTH, gaps, np.nan))
    return outcomes[0].score, outcomes[0].score_3d, outcomes[1].score, gaps[away.argmin()], away[peak]


def asymmetry(bench, run):
    names = "Symmetric head", "Its 3D score", "Swollen head", "The map at the swelling's top", "From there to its peak"
    rows = []
    for scanner in SCANNERS:
        figures = np.transpose(run(swollen, product([scanner], range(bench.count(30)))))
        rows += [(scanner, name, x.mean(), x.min(), x.max()) for name, x in zip(names, figures, strict=True)]
    yield table("asymmetry", "Scanner | Figure | Mean | Least | Most", rows)


PARTS = measures, asymmetry
