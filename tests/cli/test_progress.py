import re
import sys
from itertools import count
from types import SimpleNamespace

from fastlm.cli import progress
from fastlm.cli.progress import Progress


def test_a_log_gets_a_plain_line_now_and_then(capsys, monkeypatch):
    monkeypatch.setattr(progress.time, "monotonic", count().__next__)  # a second for each scan
    with Progress("Landmarking") as report:
        for done in range(26):
            report(done, 100)
    assert capsys.readouterr().err.splitlines() == [
        "Landmarking: 9 of 100, 1.0 scans/s, 0:01:31 left",
        "Landmarking: 19 of 100, 1.0 scans/s, 0:01:21 left",
    ]


def test_a_terminal_gets_a_bar_and_names_stay_text(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=count().__next__))  # Windows ticks too seldom
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    with Progress("Landmarking") as report:
        for done in range(4):
            report(done, 10)
        report.say("[red]a\nb\x1b[2J.obj")
    shown = capsys.readouterr().err
    assert re.search("━{9}|-{9}", shown)  # the second in an old Windows console
    assert "3 of 10" in shown and "left" in shown and r"[red]a\nb\x1b[2J.obj" in shown
