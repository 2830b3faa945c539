"""Names that pass through the user's shell and console."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fastlm.batch.store import write_results
from fastlm.core.shell import expand_wildcards, quote, quote_for_windows
from tests.batch.store.made_up import HEADER, made_up

NAMES = [
    "r.h5",
    r"C:\my scans\r.h5",
    "a&b (1);c,d.h5",
    "it's.h5",
    "$HOME`n's.h5",
    "%OS%.h5",
    "@a{1}#^.h5",
    "\u201cq.h5",
]


@pytest.fixture
def echo(tmp_path, monkeypatch):
    """A program that prints its arguments."""
    monkeypatch.chdir(tmp_path)
    Path("echo.py").write_text("import sys; print(ascii(sys.argv[1:]))")
    return "echo.py"


def test_quoted_names_reach_a_program_whole(echo, monkeypatch):
    monkeypatch.setenv("PROMPT", "$P$G")  # the shell of `shell=True` on Windows is cmd
    names = [name for name in NAMES if "%" not in name or "WINEPREFIX" not in os.environ]  # Wine's cmd differs there
    line = " ".join(map(quote, [sys.executable, echo, *names]))
    assert subprocess.run(line, shell=True, capture_output=True, text=True).stdout.strip() == ascii(names)


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
def test_quoted_names_reach_a_program_whole_from_powershell(echo):
    line = " ".join(["&", *(quote_for_windows(word, in_cmd=False) for word in [sys.executable, echo, *NAMES])])
    Path("line.ps1").write_text(line, encoding="utf-8")
    said = subprocess.run(["pwsh", "-NoProfile", "-File", "line.ps1"], capture_output=True, text=True).stdout
    assert said.strip() == ascii(NAMES)


@pytest.mark.parametrize("in_cmd", [False, True])
def test_ordinary_windows_paths_read_alike_in_both_shells(in_cmd):
    assert quote_for_windows(r"C:\study\r-1.h5", in_cmd) == r"C:\study\r-1.h5"
    assert quote_for_windows(r"C:\Ann's study\r.h5", in_cmd) == '"C:\\Ann\'s study\\r.h5"'


def test_only_what_no_windows_name_can_hold_is_a_wildcard(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("scan1.ply", "scan[1].ply"):
        Path(name).touch()
    assert expand_wildcards(["scan[1].ply", "$PATH", "~a", "*.obj"]) == ["scan[1].ply", "$PATH", "~a", "*.obj"]
    assert expand_wildcards(["*.ply", "scan[1].*"]) == ["scan1.ply", "scan[1].ply", "scan[1].ply"]
    assert Path(*expand_wildcards(["~/r.h5"])) == Path.home() / "r.h5"


@pytest.mark.parametrize(("encoding", "shown"), [(None, "\u60a3\u8005.h5"), ("cp1252", r"\u60a3\u8005.h5")])
def test_any_name_can_be_printed_to_a_pipe(tmp_path, monkeypatch, encoding, shown):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    if encoding:
        monkeypatch.setenv("PYTHONIOENCODING", encoding)
    write_results("\u60a3\u8005.h5", {"a": made_up(0)}, header=HEADER)
    run = subprocess.run([sys.executable, "-m", "fastlm", "remove", "\u60a3\u8005.h5", "a"], capture_output=True)
    assert run.returncode == 0 and shown in run.stdout.decode()
