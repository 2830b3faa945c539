"""The results file among other processes, on Windows and on a file system without locks."""

import errno
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from fastlm import ResultsError, open_results
from fastlm.batch.store import ResultsWriter, lease, write_results
from fastlm.cli import main
from fastlm.core import sharing
from tests.batch.store.made_up import HEADER, assert_same, made_up

WINDOWS = sys.platform == "win32"
posix = pytest.mark.skipif(WINDOWS, reason="every file system on Windows can keep a file to one process")

READER = "import fastlm; held = fastlm.open_results(sys.argv[1])"
H5PY = "import h5py; held = h5py.File(sys.argv[1])"
WRITER = "from fastlm.batch.store import ResultsWriter; held = ResultsWriter(sys.argv[1]); held.fail('theirs', 'cut')"


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "PATIENCE_SECONDS", 0.2)
    write_results(tmp_path / "results.h5", {"old": made_up(0), "jane": made_up(1)}, header=HEADER)
    return tmp_path / "results.h5"


@contextmanager
def holding(path, program, then="None", **options):
    """Another process, which has run `program`. Once its input ends, it prints `then`."""
    lines = f"import sys; {program}; print('ready', flush=True); sys.stdin.read(); print({then})"
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", lines, path], text=True, **pipes, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process
        if process.returncode is None:
            process.communicate()


def stored(path):
    with open_results(path) as results:
        return {*results, *results.failures}


def test_a_reader_blocks_no_writer_and_keeps_what_it_opened(path):
    with ResultsWriter(path) as writer:
        writer.put("first", made_up(2))
        with holding(path, READER, "[*held], held['jane'].dense.sum(), held['first'].dense.shape") as reader:
            writer.close()
            write_results(path, {"second": made_up(3)}, header=HEADER)
            assert CliRunner().invoke(main, ["remove", str(path), "jane"]).exit_code == 0
            assert stored(path) == {"old", "first", "second"}
            ids, total = reader.communicate()[0].split("] ")
    assert ids == "['first', 'jane', 'old'" and float(total.split()[0]) == pytest.approx(made_up(1).dense.sum())
    assert list(path.parent.iterdir()) == [path]


def test_another_program_that_holds_the_file_costs_nothing_and_remove_tells_the_truth(path):
    with holding(path, H5PY):
        write_results(path, {"new": made_up(2)}, header=HEADER)
        assert stored(path) == {"old", "jane", "new"}
        removal = CliRunner().invoke(main, ["remove", str(path), "jane"])
        if WINDOWS:
            assert removal.exit_code == 1 and "nothing was removed: another program has it open" in removal.stderr
            assert not removal.stdout and stored(path) == {"old", "jane", "new"}
    if WINDOWS:
        removal = CliRunner().invoke(main, ["remove", str(path), "jane"])
    assert removal.exit_code == 0 and stored(path) == {"old", "new"} and list(path.parent.iterdir()) == [path]


def test_a_kill_between_the_two_renames_of_windows_loses_nothing(path):
    path.rename(path.with_name(".results.h5.0123abcd.old"))
    write_results(path, {"new": made_up(2)}, header=HEADER)
    shutil.copy(path, path.with_name(".results.h5.0123abcd.old"))  # and a kill after them leaves no copy for long
    ResultsWriter(path).close()
    assert stored(path) == {"old", "jane", "new"} and list(path.parent.iterdir()) == [path]


def test_an_interrupt_in_the_middle_of_storing_loses_nothing(path, monkeypatch):
    def forget_and_stop(self, scan_id):
        monkeypatch.undo()
        self._forget(scan_id)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), ResultsWriter(path) as writer:
        monkeypatch.setattr(ResultsWriter, "_forget", forget_and_stop)
        writer.put("jane", made_up(2))
    with open_results(path) as results:
        assert_same(results["jane"], made_up(2))


def assert_excluded_until_killed(path, **options):
    with holding(path, WRITER, **options) as other:
        with pytest.raises(ResultsError, match="another fastlm is writing"):
            ResultsWriter(path)
        other.kill()
        other.communicate()
    write_results(path, {"new": made_up(2)}, header=HEADER)
    assert stored(path) == {"old", "jane", "theirs", "new"} and list(path.parent.iterdir()) == [path]


def test_a_writer_keeps_others_out_until_it_dies_and_no_lock_file_stays(path):
    assert_excluded_until_killed(path)


@pytest.fixture
def no_flock(monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", flock)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs LD_PRELOAD and a C compiler")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, 524])  # as on Lustre, NFS, and Cray's DVS
def test_without_flock_in_python_or_hdf5(path, no_flock, tmp_path_factory, code):
    library = tmp_path_factory.mktemp("library") / "flock.so"
    source = f"#include <errno.h>\nint flock(int file, int how) {{ errno = {code}; return -1; }}"
    subprocess.run(["cc", "-shared", "-fPIC", "-x", "c", "-o", library, "-"], input=source, text=True, check=True)
    assert_excluded_until_killed(path, env=os.environ | {"LD_PRELOAD": str(library)})


@posix
def test_without_flock_a_writer_elsewhere_loses_its_lease_only_by_standing_still(path, no_flock, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 3600)
    monkeypatch.setattr(lease.socket, "gethostname", lambda: "one node")
    first = ResultsWriter(path)
    first.put("early", made_up(2))
    monkeypatch.setattr(lease.socket, "gethostname", lambda: "another node")
    with pytest.raises(ResultsError, match="another fastlm is writing"):
        ResultsWriter(path)
    (marker,) = path.parent.glob(".*lock*")
    os.utime(marker, (0, time.time() - 2 * lease.EXPIRY_SECONDS))
    write_results(path, {"new": made_up(3)}, header=HEADER)
    for late in (lambda: first.put("late", made_up(4)), first.close):
        with pytest.raises(ResultsError, match="took it over"):
            late()
    assert stored(path) == {"old", "jane", "early", "new"} and list(path.parent.iterdir()) == [path]


@posix
def test_without_flock_an_idle_writer_renews_its_lease(path, no_flock, monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.01)
    with ResultsWriter(path):
        (marker,) = path.parent.glob(".*lock*")
        os.utime(marker, (0, 0))
        deadline = time.monotonic() + 60
        while marker.stat().st_mtime == 0:
            assert time.monotonic() < deadline
            time.sleep(0.01)
