import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from fastlm import ResultsError, detect_many, open_results
from fastlm.batch import job
from tests.batch.runs import assert_as_serial, command, multiply

KILL = 9  # SIGKILL; on Windows, the exit status that `os.kill` gives the process
# Windows has no signal that one process can send to another and that can be caught. test_stopping.py runs there.
SENT = (KILL, KILL) if sys.platform == "win32" else (KILL, signal.SIGINT, KILL, signal.SIGTERM)
COMMAND = [sys.executable, "-m", "fastlm", "detect", "scans", "-o", "results.h5", "-j", "1"]
# Stands for a reader that crashes on one file.
CRASHING = """
import os, sys
def crash(frame, event, _):
    if event == "call" and frame.f_code.co_name == "read_scan" and "1-crash" in str(frame.f_locals["path"]):
        os.kill(os.getpid(), 9)
def watch(event, arguments):
    if event == "open" and "1-crash" in str(arguments[0]):
        sys.setprofile(crash)
sys.addaudithook(watch)
"""


def stored():
    try:
        with open_results("results.h5") as results:
            return set(results)
    except ResultsError:
        assert not Path("results.h5").exists()
        return set()


def start_and_see_progress():
    """A running command, and the ids that it is known to have stored."""
    before, deadline = stored(), time.monotonic() + 120
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # in the background, it would inherit SIG_IGN
    run = subprocess.Popen(COMMAND, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, usual)
    journal = Path("results.h5.journal")
    while not (journal.exists() and (seen := stored()) > before):
        assert run.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
    return run, seen


def test_kills_and_interrupts_lose_nothing_that_was_stored(cohort, scans):
    ids = multiply(scans, 24)  # so many that no run ends before its signal
    for sent in SENT:
        run, seen = start_and_see_progress()
        time.sleep(np.random.default_rng(len(seen)).uniform(0, 0.05))
        os.kill(run.pid, sent)
        errors = run.communicate()[1]
        assert stored() >= seen
        if sent != KILL:
            assert run.returncode == 128 + sent and "run the same command" in errors and "Traceback" not in errors
            assert sorted(os.listdir()) == ["results.h5", "scans"]
    left = len(ids) - len(stored())
    assert detect_many(scans, "results.h5", jobs=1).processed == left
    assert_as_serial("results.h5", cohort, ids)


def test_an_interrupt_that_numba_disguises_is_no_failure_of_the_scan(scans, monkeypatch):
    def disguised(*_, **__):
        try:
            raise KeyboardInterrupt
        except KeyboardInterrupt as interrupt:
            raise SystemError("returned a result with an exception set") from interrupt

    monkeypatch.setattr(job, "as_scan", disguised)
    with pytest.raises(KeyboardInterrupt):
        detect_many(scans, "results.h5", jobs=1)
    with open_results("results.h5") as results:
        assert not results.failures


def test_a_run_succeeds_while_another_program_has_the_results_open(done, scans):
    shutil.copy(scans / "0.ply", scans / "4.ply")
    with h5py.File(done):
        run = command("detect scans -o results.h5 -j 1")
    assert run.exit_code == 0 and "4.ply" in stored()
    assert ("the new work stays in results.h5.journal" in run.stderr) == (sys.platform == "win32")
    assert command("detect scans -o results.h5 -j 1").exit_code == 0 and sorted(os.listdir()) == ["results.h5", "scans"]


def test_a_file_that_crashes_the_process_costs_that_scan_alone(cohort, scans, monkeypatch):
    shutil.copy(scans / "0.ply", scans / "1-crash.ply")
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(CRASHING)
    monkeypatch.syspath_prepend(Path("site").absolute())
    first = subprocess.run(COMMAND, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, check=False)
    assert abs(first.returncode) == KILL and stored() == {"0.ply"}
    summary = detect_many(scans, "results.h5", jobs=1)
    assert list(summary.failures) == ["1-crash.ply"] and "it crashed the process" in summary.failures["1-crash.ply"]
    assert_as_serial("results.h5", cohort, ["0.ply", "1.ply", "2.ply", "3.ply"])
    assert detect_many(scans, "results.h5", jobs=1).processed == 0
