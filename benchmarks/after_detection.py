"""The report, the measures and the cohort: their speed beside detection's, and their accuracy on simulated people.

python benchmarks/after_detection.py speed FOLDER COUNT [COMMAND...]   scans are simulated into the folder
python benchmarks/after_detection.py measures|asymmetry DATA
"""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from batch import cohort, fresh
from pykdtree.kdtree import KDTree

import fastlm
from fastlm.cohort.asymmetry import Mirror
from fastlm.measuring import measure
from fastlm.recipe.population import Population
from fastlm.result import VISIBILITIES
from fastlm.simulation import Scanner, random_scanner, scan_head
from fastlm.simulation.head import bulged
from fastlm.surface.mesh import Mesh
from fastlm.surface.pose import FLIP, move
from fastlm_kernels.normals import vertex_normals

SEED = 8_000_000  # no training uses these
PEOPLE, PAIRS = 200, 30
BULGE_MM, BULGE_WIDTH_MM = 3.0, 12.0


def speed(folder, count, *commands):
    """Whole commands, start-up and workers included. Run it twice if the kernels are not compiled yet."""
    scans, results = cohort(folder, int(count)), folder / f"after-{count}.h5"
    lines = {
        "detect": [scans, "-o", results],
        "report": [results, "-o", folder / "report.html"],
        "measure": [results, "-o", folder / "measures.csv"],
        "cohort": [results, "-o", folder / "cohort"],
    }
    for made in ("report_pictures", "cohort"):
        shutil.rmtree(folder / made, ignore_errors=True)
    for name in commands or lines:
        if name == "detect":
            fresh(results)
        began = time.perf_counter()
        line = [sys.executable, "-m", "fastlm", name, *lines[name]]
        _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
        print(
            f"{name} on {count}: {cpu:.1f} s of CPU, {wall:.1f} s of wall, {usage.ru_maxrss / 1024:.0f} MB", flush=True
        )


def measures(data):
    """Measures on detected scans against the same on the true points."""
    people, found, true = Population.in_folder(data / "populations").only("ict"), {}, {}
    for seed in range(PEOPLE):
        rng = np.random.default_rng(SEED + seed)
        simulated = scan_head(people.head(rng), random_scanner(rng), rng)
        try:
            found[str(seed)] = result = fastlm.detect(simulated.scan, units="mm")
        except fastlm.NoFaceError:
            continue
        true[str(seed)] = replace(
            result,
            landmarks=simulated.landmarks,
            dense=simulated.dense,
            observed=np.ones_like(result.observed),
            visibility=dict.fromkeys(result.landmarks, VISIBILITIES[0]),
        )
    table = measure(found, jobs=1)
    errors = table.values - measure(true, jobs=1).values
    given, held = np.isfinite(errors), np.abs(errors) <= table.uncertainties
    groups = {name: np.array(table.names) == name for name in table.names}
    groups |= {one.kind: np.array([other.kind == one.kind for other in table.measures]) for one in table.measures}
    print(f"{len(found)} of {PEOPLE} faces found, {table.statuses.count('review')} of them to review")
    print(f"{'':28}  given   bias  error stated   held")
    for name, chosen in groups.items():
        cells = given & chosen
        figures = errors[cells], np.abs(errors[cells]), table.uncertainties[cells], held[cells]
        print(f"{name:28}", f"{given[:, chosen].mean():6.2f}", *(f"{values.mean():6.2f}" for values in figures))


def asymmetry(data):
    """Exactly symmetric heads, with and without a swelling of the left cheek, through scanning and detection."""
    people, template = Population.in_folder(data / "populations").only("ict"), fastlm.load_model().template
    mean, mirror = people.sources["ict"].mean, Mirror(template)
    partners = KDTree(mean).query(mean * FLIP)[1]
    scanners = {"exact surface": Scanner(modelled=True), "three cameras": Scanner()}
    for label, scanner in scanners.items():
        rows = []
        for seed in range(PAIRS):
            head = people.head(np.random.default_rng(SEED + seed))
            vertices, dense = head.mesh.vertices, (head.dense + head.dense[template.mirror] * FLIP) / 2
            even = replace(
                head, mesh=Mesh.of((vertices + vertices[partners] * FLIP) / 2, head.mesh.triangles), dense=dense
            )
            top = np.linalg.norm(dense - head.landmarks["chk_l"], axis=1).argmin()
            shift = BULGE_MM / head.size * vertex_normals(dense.astype(np.float32), template.triangles)[top]
            outcomes = []
            for shape in (even, bulged(even, dense[top], BULGE_WIDTH_MM, shift)):
                simulated = scan_head(shape, scanner, np.random.default_rng(seed), hair=False, clothes=False)
                result = fastlm.detect(simulated.scan, units="mm")
                outcomes.append(mirror.asymmetry(move(result.pose, result.dense), result.observed))
            away, gaps = np.linalg.norm(result.dense - simulated.dense[top], axis=1), outcomes[1].gaps
            peak = np.nanargmax(np.where(away < 2 * BULGE_WIDTH_MM, gaps, np.nan))
            rows.append((outcomes[0].score, outcomes[0].score_3d, outcomes[1].score, gaps[away.argmin()], away[peak]))
        print(label)
        names = ("symmetric score", "symmetric 3D score", "swollen score", "height at the top", "peak from the top")
        for name, values in zip(names, np.transpose(rows), strict=True):
            print(f"  {name:20} mean {values.mean():.2f} mm, from {values.min():.2f} to {values.max():.2f}")


if __name__ == "__main__":
    {"speed": speed, "measures": measures, "asymmetry": asymmetry}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
