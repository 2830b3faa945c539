"""Runs over many scans: rate, memory, scaling, kills and start-up. Linux only.

python benchmarks/batch.py TRIAL FOLDER. Scans are simulated into the folder, and later trials use them again.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np

import fastlm
from fastlm.simulation import simulate
from fastlm.store import ResultsWriter

DISTINCT = 200  # scans that are simulated; more names are links to these, as simulating costs more than detecting
COARSE_MM = 2.5  # between vertices
LARGE_VERTICES = 100_000
LOOP = [sys.executable, "-c", "sum(i * i for i in range(60_000_000))"]


def simulate_into(resolution, path):
    fastlm.write_scan(simulate(fastlm.load_model(), int(path.stem), resolution=resolution).scan, path)


def cohort(folder, count):
    """A folder of so many scans."""
    pool = [folder / "distinct" / f"{seed}.ply" for seed in range(min(count, DISTINCT))]
    for path in pool:
        if not path.exists():
            simulate_into(COARSE_MM, path)
    scans = folder / f"scans-{count}"
    for number in range(count):
        link = scans / f"{number // DISTINCT:02}" / f"{number % DISTINCT:03}.ply"
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(pool[number % DISTINCT].absolute())
    return scans


def command(scans, output, *options):
    return [sys.executable, "-m", "fastlm", "detect", str(scans), "-o", str(output), *options]


def fresh(path):
    for file in (path, path.with_name(f"{path.name}.journal")):
        file.unlink(missing_ok=True)
    return path


def seconds(*lines, **options):
    """The wall time of commands that run side by side."""
    began = time.perf_counter()
    for process in [subprocess.Popen(line, stdout=subprocess.DEVNULL, **options) for line in lines]:
        assert process.wait() == 0
    return time.perf_counter() - began


def children(process):
    return [
        int(child) for task in Path(f"/proc/{process}/task").glob("*/children") for child in task.read_text().split()
    ]


def watched(line):
    """The wall time of a command, and the peak resident MB of its process and of its largest worker."""
    began, peaks = time.perf_counter(), {}
    run = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while run.poll() is None:
        with suppress(OSError, IndexError):  # a process that has just ended
            for process in (run.pid, *children(run.pid)):
                peaks[process] = int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        time.sleep(0.1)
    assert run.returncode == 0
    return time.perf_counter() - began, peaks.pop(run.pid), max(peaks.values(), default=0)


def scale(folder):
    """The rate and memory at 1,000 and 10,000 scans, and the cost of what follows such a run."""
    for count in (1_000, 10_000):
        output = fresh(folder / f"results-{count}.h5")
        line = command(cohort(folder, count), output)
        wall, main, worker = watched(line)
        print(f"{count} scans: {wall:.1f} s, {count / wall:.1f} scans/s, main {main:.0f} MB, worker {worker:.0f} MB")
        print(f"  {output.stat().st_size / 1e6:.0f} MB; a rerun with nothing new: {watched(line)[0]:.2f} s")
        began = time.perf_counter()
        with fastlm.open_results(output) as results:
            results["03/100.ply"]
            opened = time.perf_counter()
            results.landmark("prn")
        print(f"  open and read one scan: {opened - began:.3f} s; one landmark: {time.perf_counter() - opened:.3f} s")


def large(folder):
    """Memory on scans of 100,000 vertices and a few more."""
    scans = folder / "large"
    for seed in range(20):
        resolution = COARSE_MM
        while not (scans / f"{seed}.obj").exists():
            scan = simulate(fastlm.load_model(), seed, resolution=resolution).scan
            if len(scan.vertices) >= LARGE_VERTICES:
                fastlm.write_scan(scan, scans / f"{seed}.obj")
            resolution *= 0.98 * (len(scan.vertices) / LARGE_VERTICES) ** 0.5
    sizes = [len(fastlm.read_scan(path).vertices) for path in scans.iterdir()]
    _, main, worker = watched(command(scans, fresh(folder / "large.h5")))
    print(f"{min(sizes)} to {max(sizes)} vertices: main {main:.0f} MB, worker {worker:.0f} MB")


def cores(folder):
    """Two cores against one, beside two plain loops against one."""
    scans = cohort(folder, 1_000)
    one, two = (watched(command(scans, fresh(folder / "cores.h5"), "-j", jobs))[0] for jobs in "12")
    print(f"1,000 scans: {one:.1f} s on one core, {two:.1f} s on two: {one / two:.2f} times")
    print(f"plain loops: {2 * seconds(LOOP) / seconds(LOOP, LOOP):.2f} times")


def storing(folder):
    """The time inside the writer, merging included, as a share of a parallel run's: on the clock, and of all CPU."""
    spent = []

    def timed(method):
        def call(*arguments):
            began = np.array([time.perf_counter(), time.thread_time()])
            method(*arguments)
            spent.append([time.perf_counter(), time.thread_time()] - began)

        return call

    scans = cohort(folder, 1_000)
    with ExitStack() as stack:
        for name in ("__init__", "start", "put", "close"):
            stack.enter_context(patch.object(ResultsWriter, name, timed(getattr(ResultsWriter, name))))
        began = np.array([time.perf_counter(), sum(os.times()[:4])])
        fastlm.detect_many(scans, fresh(folder / "storing.h5"))
    whole = [time.perf_counter(), sum(os.times()[:4])] - began
    for clock, part, total in zip(("wall", "CPU"), np.sum(spent, axis=0), whole, strict=True):
        print(f"storing, {clock} time: {part:.2f} s of {total:.1f} s, {part / total:.1%}")


def contents(path):
    """Every dataset's bytes, by plain h5py."""
    found = {}
    with h5py.File(path) as file:
        file.visititems(lambda name, item: found.update({name: item[()].tobytes()} if hasattr(item, "shape") else {}))
    return found


def size(path):
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def merging(journal):
    return journal.exists() and any(journal.parent.glob(".*.tmp"))


def kills(folder, seeds=range(100)):
    """Kill a run at a random moment, run it again, and compare with a run that was left alone."""
    scans, trial = cohort(folder, 24), folder / "kills"
    output = trial / "results.h5"
    shutil.rmtree(trial, ignore_errors=True)
    lasts = {jobs: seconds(command(scans, fresh(output), "-j", jobs)) for jobs in "12"}
    expected, moments = contents(output), []
    whole = len(expected["scans/dense_offsets"])  # about the journal's last size
    for seed in seeds:
        rng, jobs = np.random.default_rng(seed), "12"[seed % 2]
        line, journal = command(scans, output, "-j", jobs), trial / "results.h5.journal"
        while True:
            shutil.rmtree(trial, ignore_errors=True)
            run = subprocess.Popen(line, stdout=subprocess.DEVNULL)
            # Most of so short a run is start-up, so only one kill in five may fall anywhere.
            if seed % 5 == 0:
                time.sleep(rng.uniform(0, lasts[jobs]))
            else:
                goal = rng.uniform(0, whole)
                while run.poll() is None and not (merging(journal) or (seed % 5 < 4 and size(journal) > goal)):
                    time.sleep(0.001)
                time.sleep(rng.uniform(0, 0.03))
            run.kill()
            if run.wait() == -signal.SIGKILL:  # or else it had finished
                break
        stored = 0
        if output.exists():
            with fastlm.open_results(output) as results:
                stored = len(results)
        moments.append("before any result" if stored == 0 else "in mid-run" if stored < 24 else "after the last result")
        seconds(line)
        assert contents(output) == expected, f"kill {seed}: the results differ"
        assert os.listdir(trial) == [output.name], f"kill {seed}: files are left"
    print(f"{len(moments)} kills, all equal:", {moment: moments.count(moment) for moment in sorted(set(moments))})


def start(folder):
    """A whole process on one scan, the first time and later; and the first time with workers."""
    scans = cohort(folder, 24)
    for name, given in (("one scan", scans / "00" / "000.ply"), ("24 scans", scans)):
        shutil.rmtree(folder / "cache", ignore_errors=True)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
        times = [seconds(command(given, fresh(folder / "start.h5")), env=environment) for _ in range(6)]
        print(f"{name}: {times[0]:.1f} s at first, then {np.median(times[1:]):.2f} s")


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (scale, large, cores, storing, kills, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    trials[arguments.trial](arguments.folder)
