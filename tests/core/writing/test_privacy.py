import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import fastlm
from fastlm.batch.pictures import draw_pictures
from fastlm.batch.store import ResultsWriter, Source
from fastlm.report import gallery
from tests.core.writing.commands import QUICK, contents
from tests.reference.true_results import face, header, result_of, run

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes or groups")
OF_RESULTS = [case for case in QUICK if "r.h5" in case[0]]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def group():
    """One that new files do not get, and that this user may give them."""
    groups = {4242} if os.getuid() == 0 else set(os.getgroups()) - {os.getgid()}
    return min(groups) if groups else pytest.skip("this user has one group")


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def modes(folder):
    return {mode(path) for path in (folder, *Path(folder).rglob("*"))}


@posix
@pytest.mark.parametrize(("call", "output", "file"), QUICK)
def test_a_rerun_keeps_a_private_output_private(study, call, output, file):
    run(*call.split(), output)
    assert mode(file) == 0o644
    os.chmod(file, 0o600)
    run(*call.split(), output)
    assert mode(file) == 0o600


@posix
@pytest.mark.parametrize("private", ["r.h5", "scans/2.ply", "scans"])
def test_outputs_are_as_private_as_their_sources(study, private, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_EMBEDDED", 0)
    os.chmod(private, mode(private) & 0o700)
    for number, (call, output, _) in enumerate(OF_RESULTS):
        run(*call.split(), f"all/{number}/{output}")
    assert modes("all") == {0o600, 0o700} and list(Path("all").rglob("*.jpg"))


@posix
def test_a_groups_sources_give_that_groups_outputs(study, group):
    os.chown("r.h5", -1, group)
    os.chmod("r.h5", 0o640)
    run("export", "r.h5", "-o", "out", "--format", "pp")
    assert modes("out") == {0o640, 0o750} and {path.stat().st_gid for path in Path("out").iterdir()} == {group}
    os.chmod("scans/0.ply", 0o640)  # of another group, so no one group may read both
    run("export", "r.h5", "-o", "out", "--format", "pp")
    assert {mode(path) for path in Path("out").iterdir()} == {0o600}


@posix
def test_results_keep_their_mode_and_group_in_every_copy(study, group):
    os.chown("r.h5", -1, group)
    os.chmod("r.h5", 0o660)
    os.chmod("scans/1.ply", 0o600)  # stored already: the user has chosen to share its result
    with ResultsWriter("r.h5") as writer:
        writer.put("1.ply", result_of(face(9)), writer.source("1.ply"))
        assert (mode("r.h5.journal"), os.stat("r.h5.journal").st_gid) == (0o660, group)
    assert (mode("r.h5"), os.stat("r.h5").st_gid) == (0o660, group)


@posix
def test_a_private_scan_closes_the_results_that_it_is_added_to(study):
    os.chmod("scans/1.ply", 0o600)
    with ResultsWriter("new.h5", header()) as writer:
        writer.put("0.ply", result_of(face(0)), Source(path=str(study / "scans/0.ply")))
        assert mode("new.h5") == mode("new.h5.journal") == 0o644
        writer.put("1.ply", result_of(face(1)), Source(path=str(study / "scans/1.ply")))
        assert mode("new.h5") == mode("new.h5.journal") == 0o600
    assert mode("new.h5") == 0o600


@posix
def test_detection_and_its_pictures_are_as_private_as_the_scans(study):
    os.chmod("scans/0.ply", 0o600)
    run("detect", "scans/0.ply", "-o", "out/r.h5", "--pictures", "out/pictures")
    assert modes("out") == {0o600, 0o700}


@posix
def test_work_that_is_carried_from_private_results_stays_private(study):
    fastlm.detect_many("scans/0.ply", "old.h5")
    os.chmod("old.h5", 0o600)
    fastlm.detect_many("scans/0.ply", "new.h5", carry="old.h5")
    assert mode("new.h5") == 0o600


def test_a_picture_that_was_drawn_on_is_kept(study):
    fastlm.detect_many("scans/0.ply", "new.h5")
    assert not draw_pictures("new.h5", ["0.ply"], "pictures")
    fastlm.detect_many("scans/0.ply", "new.h5", units="mm")
    assert not draw_pictures("new.h5", ["0.ply"], "pictures")
    with open("pictures/0.ply.png", "ab") as file:
        file.write(b"mine")
    fastlm.detect_many("scans/0.ply", "new.h5", units=1.01)
    assert "not an unedited output" in draw_pictures("new.h5", ["0.ply"], "pictures")[0]
    assert Path("pictures/0.ply.png").read_bytes().endswith(b"mine")


@pytest.mark.parametrize("then", ["remove r.h5 0.ply", "export r.h5 -o elsewhere/a.csv"])
def test_what_a_killed_export_leaves_goes_with_remove_or_a_rerun(study, then):
    before = set(contents())
    kill = "lambda done, total: done == total and os._exit(9)"  # so late that some rows have left the buffer
    code = f"import os, fastlm; fastlm.export_results('r.h5', 'elsewhere/a.csv', progress={kill})"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 9
    (left,) = Path("elsewhere").iterdir()
    assert b"0.ply" in left.read_bytes()
    run(*then.split())
    assert not left.exists()
    assert then.startswith("export") or set(contents()) == before
