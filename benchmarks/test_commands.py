"""Whole commands with their default options, start-up and workers included. To time another, add its line."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastlm
from benchmarks import real_scans
from benchmarks.timing import Guest
from fastlm.simulation import simulate

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows does not report the CPU time of a process's children")

# Name -> the command, and its peer in plain.py. Each starts in a folder that holds the study's results.h5 alone.
ON_RESULTS = {
    "correct": ("correct results.h5 STUDY/corrections", "correct"),
    "remove": ("remove results.h5 00000.ply", "remove"),
    "export": ("export results.h5 -o out.csv", "export"),
    "dense OBJ export": ("export results.h5 -o out --dense --format obj", "meshes"),
    "export of whole scans": ("export results.h5 -o out --scans", "whole_scans"),
    "measure": ("measure results.h5 -o out.csv", "measure"),
    "cohort": ("cohort results.h5 -o out", "cohort"),
    "report": ("report results.h5 -o out.html", "report"),
    "evaluate": ("evaluate results.h5 --labels STUDY/labels -o out.csv", "evaluate"),
}
PER_SCAN = ("measure", "report", "dense OBJ export")
# Those with no plain peer. Each is timed beside a Python that only imports h5py.
FURTHER = {
    "accept": "accept results.h5 00000.ply",
    "aligned export": "export results.h5 -o out.tps --aligned",
    "symmetric export": "export results.h5 -o out.csv --symmetric --subjects STUDY/subjects.csv",
    "export for Slicer": "export results.h5 -o out --format mrk.json",
    "dense CSV export": "export results.h5 -o out.csv --dense",
    "norms": "norms results.h5 --subjects STUDY/subjects.csv --person none -o out.h5",
    "report of one scan": "report results.h5 --scan 00000.ply -o out.html",
    "review, to its address": "review results.h5 --no-browser",
}
ON_SCANS = {
    "detect": "detect STUDY/scans -o out.h5",
    "detect, one job": "detect STUDY/scans -o out.h5 -j 1",
    "detect, nothing new": "detect STUDY/scans -o results.h5",
}
LEARNING = {"build": "build STUDY/scans -o out.h5", "train": "train STUDY/scans --labels STUDY/labels -o out.h5"}
OTHERS = {
    "model info": "model info",
    "model mean-face": "model mean-face -o out.ply --landmarks out.csv",
    "model annotate": "model annotate STUDY/picked.csv -o out.h5",
    "model retemplate": "model retemplate STUDY/scans/.more.ply -o out.h5",
    "simulate 1": "simulate -n 1 -o out",
    "simulate 5": "simulate -n 5 -o out",
    "demo": "demo -o out",
}
EXPORTS = ["csv", "wide-csv", "tps", "morphologika", "npz", "mrk.json", "fcsv", "pp", "ljson"]
EXPORTS += ["dense csv", "dense npy", "dense ply", "dense obj"]
DISTINCT = 60  # scans that are simulated; more are links to these, as simulating costs more than detecting
SPACING = 2.5  # mm between vertices
REGISTERED = 2  # scans on which MeshMonk is timed. Its time is then scaled to the study's.
DETECTED = {}  # (study, checkout) -> its results file
RUN = set()  # the commands that have run


@pytest.fixture
def scans(pytestconfig):
    """For a test that has no small case."""
    return pytestconfig.option.scans


@pytest.fixture
def study(pytestconfig, scans):
    """A folder of simulated scans and their labels, with a correction for one in ten. It is kept between runs."""
    folder, model = pytestconfig.cache.mkdir(f"study-{scans}"), fastlm.load_model()
    if (folder / "subjects.csv").exists():
        return folder
    shutil.rmtree(folder)
    for number in range(scans):
        names = "scans/{:05}.ply", "labels/{:05}.csv"
        scan, labels = (folder / name.format(number) for name in names)
        if number < DISTINCT:
            made = simulate(model, number, resolution=SPACING)
            fastlm.write_scan(made.scan, scan)
            fastlm.write_landmarks(made.landmarks, labels)
        else:
            for name in names:
                os.link(folder / name.format(number % DISTINCT), folder / name.format(number))
        if number % 10 == 0:
            tip = fastlm.Landmarks(["prn"], [fastlm.read_landmarks(labels)["prn"]])
            fastlm.write_landmarks(tip, folder / "corrections" / f"{scan.name}.csv")
    fastlm.write_scan(model.mean_face, folder / "scans" / ".more.ply")  # hidden, so it counts only when named
    picked = fastlm.Landmarks([f"p{row}" for row in range(20)], model.mean_face.vertices[:2000:100])
    fastlm.write_landmarks(picked, folder / "picked.csv")
    rows = ([f"{number:05}", 20 + number % 23, "MF"[number % 2]] for number in range(scans))
    fastlm.formats.write_csv(folder / "subjects.csv", ["scan", "age", "sex"], rows)
    return folder


@pytest.fixture
def results(study, environment, tmp_path_factory):
    """The study's results, as the checkout whose turn it is writes them."""
    if (key := (study, environment["PYTHONPATH"])) not in DETECTED:
        path = tmp_path_factory.mktemp("detected") / "results.h5"
        line = [sys.executable, "-m", "fastlm", "detect", study / "scans", "-o", path]
        subprocess.run(line, env=environment, cwd=path.parent, check=True)
        DETECTED[key] = path
    return DETECTED[key]


@pytest.fixture
def command(race, request, environment, tmp_path):
    """Race a line of `fastlm`, in a folder that is set up anew for each round."""

    def command(line, study="", rounds=2, how=("timing:python", "-m", "fastlm"), **options):
        def setup():
            for path in tmp_path.iterdir():  # the folder itself must stay, as the guest works in it
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            if "results.h5" in line:
                shutil.copy(request.getfixturevalue("results"), tmp_path)

        words = (word.replace("STUDY", str(study)) for word in line.split())
        # Once a command has run, its kernels are in the cache on disk.
        key = line, how, environment["PYTHONPATH"]
        options.setdefault("warm", key in RUN and how[0] != "timing:command")
        race(Guest(*how, *words), rounds, setup, **options)
        RUN.add(key)

    return command


def registering(peer, notes, request, paths):
    """MeshMonk's call, on its turn. It is given the pose, and its reading is not timed."""
    if peer:
        request.getfixturevalue("data")
        pairs = [real_scans.clicked(path)[0] for path in paths[:REGISTERED]]
        notes["Scaled by"] = len(paths) / len(pairs)
        return lambda: [peer.pyramid_register(**meshes, rigid_params={}) for meshes in pairs]


@pytest.mark.parametrize("scan", ["meshmonk_face.obj"], ids=["small"])
@pytest.mark.beside("MeshMonk", "baseline")
def test_process(command, peer, notes, request, data, scan):
    """One scan."""
    theirs = registering(peer, notes, request, [data / "scans" / scan])
    command(f"detect STUDY/{scan} -o out.h5", data / "scans", 1 if peer else 5, MeshMonk=theirs)


@pytest.mark.beside("baseline")
def test_first_run(command, environment, tmp_path, data):
    """The same with an empty cache of compiled kernels."""
    environment["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
    command("detect STUDY/meshmonk_face.obj -o out.h5", data / "scans", 1, warm=True)


@pytest.mark.parametrize("name", ON_SCANS)
@pytest.mark.beside("MeshMonk", "baseline", scans=(10, None))
def test_batch(command, peer, notes, request, study, scans, name):
    if peer and (name != "detect" or scans == 10):
        pytest.skip("MeshMonk is timed beside the large, plain batch")
    theirs = registering(peer, notes, request, sorted(study.glob("scans/0*")))
    command(ON_SCANS[name], study, 1, MeshMonk=theirs)


@pytest.mark.parametrize("name", LEARNING)
@pytest.mark.beside("MeshMonk", scans=(10, 100))
def test_learning(command, peer, notes, request, study, scans, name):
    if peer and (name != "build" or scans == 10):
        pytest.skip("MeshMonk is timed beside the large build")
    command(LEARNING[name], study, 1, MeshMonk=registering(peer, notes, request, sorted(study.glob("scans/0*"))))


@pytest.mark.parametrize("name", PER_SCAN)
@pytest.mark.beside("baseline")
def test_per_scan(command, notes, study, scans, name):
    """A large study's time for each scan, in one warm process."""
    notes["Scaled by"] = 1 / scans
    command(ON_RESULTS[name][0] + " -j 1" * ("export" not in name), study, 1, how=("timing:command",))


@pytest.mark.parametrize("name", ON_RESULTS)
@pytest.mark.beside("plain", scans=(10, None))
def test_commands(command, study, name):
    line, job = ON_RESULTS[name]
    command(line, study, 1, plain=Guest("timing:python", Path(__file__).with_name("plain.py"), job, study))


@pytest.mark.parametrize("name", FURTHER)
@pytest.mark.beside("imports", scans=(10, None))
def test_further_commands(command, study, scans, name):
    if name == "norms" and scans == 10:
        pytest.skip("norms need more people")
    how = "timing:until_first_line" if "review" in name else "timing:python", "-m", "fastlm"
    command(FURTHER[name], study, 1, how, imports=Guest("timing:python", "-c", "import h5py"))


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("scans", [10], ids=["small"])
@pytest.mark.beside("baseline")
def test_other_commands(command, study, name):
    command(OTHERS[name], study, 1)


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.beside(scans=(10, None))
def test_exports(race, results, tmp_path_factory, kind):
    """Through the Python call."""
    options = {"format": kind.split()[-1], "dense": kind.startswith("dense")}
    race(lambda: fastlm.export_results(results, tmp_path_factory.mktemp("export") / "out", **options), rounds=1)


@pytest.mark.parametrize("job", ["one scan", "one landmark"])
@pytest.mark.beside(scans=(10, None))
def test_results_file(race, notes, results, job):
    def read():
        with fastlm.open_results(results) as stored:
            return stored["00005.ply"] if job == "one scan" else stored.landmark("prn")

    race(read)
    notes["File, MB"] = results.stat().st_size / 1e6
