"""Running the command, and comparing what it stored."""

import shutil
from pathlib import Path

from click.testing import CliRunner

from fastlm import open_results
from fastlm.cli import main
from tests.batch.store.made_up import assert_same


def command(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def multiply(scans, times):
    """Add copies of the cohort's scans in subfolders, and return all the ids."""
    for file in list(scans.glob("*.ply")):
        for copy in range(1, times):
            (scans / str(copy)).mkdir(exist_ok=True)
            shutil.copy(file, scans / str(copy))
    return sorted(file.relative_to(scans).as_posix() for file in scans.rglob("*.ply"))


def assert_as_serial(path, cohort, ids):
    """The file holds these ids, each with the very numbers that the serial run gave the scan of that name."""
    with open_results(path) as found, open_results(cohort / "results.h5") as serial:
        assert list(found) == ids
        for scan_id in ids:
            assert_same(found[scan_id], serial[Path(scan_id).name], tolerance=0)
