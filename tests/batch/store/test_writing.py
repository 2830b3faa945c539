import shutil
import stat
import sys
from contextlib import contextmanager
from dataclasses import replace

import h5py
import numpy as np
import pytest
from click.testing import CliRunner

from fastlm import Landmarks, ResultsError, open_results
from fastlm.batch.store import ResultsWriter, Source, write_results
from fastlm.batch.store.history import StoredFit
from fastlm.batch.store.work import Work, placing
from fastlm.cli import main
from tests.batch.store.made_up import HEADER, assert_same, made_up


@pytest.fixture
def path(tmp_path):
    write_results(tmp_path / "results.h5", {"old": made_up(0)}, header=HEADER)
    return tmp_path / "results.h5"


def as_a_crash_leaves_it(path, folder):
    return shutil.copytree(path.parent, folder) / path.name


def test_a_journal_cut_anywhere_keeps_its_whole_entries(path, tmp_path_factory):
    journal = path.with_name("results.h5.journal")
    with ResultsWriter(path) as writer:
        writer.put("first", made_up(1))
        first_ends = journal.stat().st_size
        writer.start("second")
        writer.put("second", made_up(2))
        whole = journal.read_bytes()
        copy = as_a_crash_leaves_it(path, tmp_path_factory.mktemp("crash") / "copy")
    stored = copy.read_bytes()
    for size in (0, 5, 40, first_ends - 1, first_ends, first_ends + 13, len(whole) - 1):
        copy.write_bytes(stored)
        copy.with_name(journal.name).write_bytes(whole[:size])
        with ResultsWriter(copy) as writer:
            assert writer.interrupted == ({"second"} if size == len(whole) - 1 else set())
            writer.put("third", made_up(3))
        with open_results(copy) as results:
            assert set(results) == {"old", "third"} | ({"first"} if size >= first_ends else set())
            assert_same(results["third"], made_up(3))
        assert list(copy.parent.iterdir()) == [copy]


def test_the_journal_of_a_deleted_file_is_not_taken_up(path, tmp_path_factory):
    with ResultsWriter(path) as writer:
        writer.put("first", made_up(1))
        copy = as_a_crash_leaves_it(path, tmp_path_factory.mktemp("crash") / "copy")
    copy.unlink()
    write_results(copy, {"fresh": made_up(2)}, header=HEADER)
    with open_results(copy) as results:
        assert list(results) == ["fresh"]


def test_a_second_writer_is_refused_under_any_name(path, symlink):
    link = path.with_name("link.h5")
    symlink(link, path)
    with ResultsWriter(path):
        for name in (path, link):
            with pytest.raises(ResultsError, match="another fastlm is writing"):
                ResultsWriter(name)
    write_results(link, {"new": made_up(1)}, header=HEADER)
    with open_results(path) as results:
        assert link.is_symlink() and "new" in results


@pytest.mark.parametrize(
    ("change", "what"),
    [({"model_digest": "other"}, "model"), ({"method": "dense"}, "method"), ({"landmark_set": "x"}, "landmark set")],
)
def test_results_made_otherwise_are_not_mixed_in(path, change, what):
    before = path.read_bytes()
    with pytest.raises(ResultsError, match=f"made with another {what}"):
        ResultsWriter(path, replace(HEADER, **change))
    assert path.read_bytes() == before


@contextmanager
def room_for(size):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("size", [2_000, 30_000, 60_000, 150_000])
def test_running_out_of_room_loses_only_the_scan_in_hand(path, size):
    stored = ["old"]
    with pytest.raises(ResultsError, match="cannot be written"), room_for(size), ResultsWriter(path) as writer:
        for seed in range(1, 100):
            writer.put(str(seed), made_up(seed))
            stored.append(str(seed))
    ResultsWriter(path).close()
    with open_results(path) as results:
        assert set(results) == set(stored)
        for seed, name in enumerate(stored):
            assert_same(results[name], made_up(seed))
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_a_private_file_stays_private(path):
    path.chmod(0o600)
    with ResultsWriter(path) as writer:
        writer.put("new", made_up(1))
        assert stat.S_IMODE(path.with_name("results.h5.journal").stat().st_mode) == 0o600
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def all_bytes(path):
    """The files beside `path`, and what its compressed datasets unpack to."""
    parts = [file.read_bytes() for file in path.parent.iterdir()]
    with h5py.File(path) as file:
        file.visititems(lambda _, item: parts.append(item[()].tobytes()) if isinstance(item, h5py.Dataset) else None)
    return b"".join(parts)


def test_remove_erases_every_trace(path):
    person, pin = made_up(5), Landmarks(["prn"], [[1.2345, 6.789, 0.1]])
    with ResultsWriter(path) as writer:
        writer.put("jane.obj", person, Source("/scans/jane.obj", "5ecret"))
        writer.set_work("jane.obj", Work(tuple(placing(pin, writer.source("jane.obj")))))
        writer.add_fits("jane.obj", [StoredFit(Landmarks(["ex_l"], [[7.654321, 0, 0]]), (), 1.0)])
        writer.fail("jane-2.obj", "/scans/jane-2.obj: it is cut")
    offsets = (person.dense - person.dense[250]).astype(np.float32)
    traces = [b"jane", b"5ecret", b"7.654321", *map(np.ndarray.tobytes, (person.pose, offsets[:4], pin.points))]
    traces.append(person.landmarks["prn"].tobytes())
    assert all(trace in all_bytes(path) for trace in traces)
    assert CliRunner().invoke(main, ["remove", str(path), "jane.obj", "jane-2.obj"]).exit_code == 0
    assert not any(trace in all_bytes(path) for trace in traces)
    with open_results(path) as results:
        assert_same(results["old"], made_up(0))


def test_remove_names_the_twin_that_stays_and_refuses_an_unknown_id(path):
    with ResultsWriter(path) as writer:
        for name in ("jane.obj", "copy.obj"):
            writer.put(name, made_up(1), Source(sha256="same"))
    before = path.read_bytes()
    wrong = CliRunner().invoke(main, ["remove", str(path), "old", "jane.ob"])
    assert wrong.exit_code == 2 and "near matches: jane.obj" in wrong.stderr and path.read_bytes() == before
    assert "still there as copy.obj" in CliRunner().invoke(main, ["remove", str(path), "jane.obj"]).stdout
