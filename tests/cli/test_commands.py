import subprocess
import sys

import numpy as np
from click.testing import CliRunner

import fastlm
from fastlm.batch.store import write_results
from fastlm.cli import main
from tests.batch.store.made_up import HEADER, made_up


def run(*words):
    return CliRunner().invoke(main, [str(word) for word in words])


def test_the_demo_runs_twice_and_leaves_other_folders_alone(tmp_path):
    for _ in range(2):
        outcome = run("demo", "-o", tmp_path / "demo")
        assert outcome.exit_code == 0 and "3 ok" in outcome.output
    assert len(list((tmp_path / "demo" / "pictures").glob("*.png"))) == 3
    assert len((tmp_path / "demo" / "landmarks.csv").read_text().splitlines()) == 1 + 3 * 89
    refused = run("demo", "-o", tmp_path)
    assert refused.exit_code == 2 and "other files" in refused.output


def test_simulate_writes_scans_with_their_truth_and_overwrites_nothing(tmp_path):
    assert run("simulate", "-n", 1, "-o", tmp_path, "--resolution", 2.5, "--seed", 4).exit_code == 0
    scan, truth = (
        fastlm.read_scan(tmp_path / "scans/face00004.ply"),
        fastlm.read_landmarks(tmp_path / "labels/face00004.csv"),
    )
    assert scan.colors is not None and np.linalg.norm(scan.vertices - truth["prn"], axis=1).min() < 3
    assert run("simulate", "-n", 5, "-o", tmp_path).exit_code == 2
    assert "glasses" in run("simulate", "-o", tmp_path / "other", "--occlusion", "hat").output


def test_importing_and_asking_for_help_do_not_load_numba():
    code = (
        "import sys, fastlm.cli; fastlm.cli.main(['--help'], standalone_mode=False); assert 'numba' not in sys.modules"
    )
    assert "detect" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_a_table_of_landmarks_is_exported_without_numba(tmp_path):
    write_results(tmp_path / "r.h5", {"a": made_up(0)}, header=HEADER)
    code = "import sys, fastlm; fastlm.export_results('r.h5', 'a.csv'); assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_kernels_run_where_no_cache_can_be_written():
    code = """
import tempfile
def refuse(*arguments, **options):
    raise PermissionError("read-only")
tempfile.TemporaryFile = refuse  # how Numba tries each folder
import numpy as np
from fastlm_kernels.sample_grid import sample_grid
values = np.empty(1, np.float32)
sample_grid(np.float32([[0, 2], [0, 2]]), np.float32([[0.5, 0.5]]), values)
print(values[0], sample_grid.stats.cache_path)
"""
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "1.0 None\n"
    )
