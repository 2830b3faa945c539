"""Accuracy, as JSON for `benchmarks.tables`. Errors are mean distances in mm. FASTLM_DATA names the data folder."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import fastlm
from benchmarks.accuracy import (
    REPORTED,
    Bench,
    change,
    devices,
    effects,
    gilani,
    norms,
    real,
    reviewing,
    simulated,
    studies,
    volumes,
    zhao,
)
from benchmarks.real_scans import DATA
from benchmarks.tables import markdown
from fastlm.parallel.workers import Workers

PARTS = {
    part.__name__: part
    for module in (real, volumes, reviewing, simulated, devices, zhao, gilani, studies, effects, norms, change)
    for part in module.PARTS
}

parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"all by default: {', '.join(PARTS)}")
parser.add_argument("-o", "--output", type=Path, default="accuracy.json", help="to make, or to update")
parser.add_argument("-j", "--jobs", type=int)
parser.add_argument("--share", type=float, default=1.0, help="of the usual number of simulated scans")
parser.add_argument("--seed", type=int, default=REPORTED, help="take another while changing the default method")
parser.add_argument("--method", default="auto", help="wherever a part is not about one method")
parser.add_argument("--source", choices=["ict", "anny"], default="ict", help="the heads for Zhao's and Gilani's parts")
parser.add_argument("--model", help="a model file, if not the shipped one")
parser.add_argument("--ict-model", help="a model trained on ICT-FaceKit alone, for the part another_population")

if __name__ == "__main__":
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if not DATA.is_dir():
        parser.error("no third-party data: set FASTLM_DATA")
    options = {name: getattr(given, name) for name in ("share", "seed", "method", "source", "model")}
    unusual = " ".join(f"--{name} {value}" for name, value in options.items() if value != parser.get_default(name))
    output = json.loads(given.output.read_text("utf-8")) if given.output.exists() else {"tables": {}}
    with tempfile.TemporaryDirectory() as folder, Workers(given.jobs) as workers:
        options |= {"model": fastlm.load_model(given.model), "ict_model": given.ict_model}
        bench = Bench(folder=Path(folder), **options)
        for part in given.parts or PARTS:
            began = time.monotonic()
            for name, rows in PARTS[part](bench, lambda trial, cases: list(workers.map(trial, cases, bench))):
                rows = json.loads(json.dumps(rows, default=lambda number: number.item()))
                output["tables"][name] = {"rows": rows, "caption": unusual and f"Measured with `{unusual}`."}
                given.output.write_text(json.dumps(output, indent=1), "utf-8")
                print(name, markdown(rows), sep="\n", flush=True)
            print(f"{part} took {time.monotonic() - began:.0f} s\n", flush=True)
