"""What someone who uses exported files should know, and the files that an export takes back."""

from collections.abc import Iterator
from pathlib import Path

from fastlm.batch.choosing import some
from fastlm.batch.store import Results
from fastlm.core.errors import ArgumentError
from fastlm.core.writing.outputs import Outputs


def withdraw(results: Results, folder: Path, files: list[Path], kind: str = "export") -> list[str]:
    """Delete what an earlier export wrote for scans that are now left out. An edited file stays, and gets a note."""
    outputs, edited = Outputs(kind, folder=folder, results=results.path), []
    for file in files:
        try:
            outputs.delete(file)
        except ArgumentError:
            edited.append(str(file))
    return [f"Kept, because they were edited, although their scans are left out: {some(edited)}."] if edited else []


def status_notes(results: Results, ids: tuple[str, ...]) -> Iterator[str]:
    if failures := [scan_id for scan_id in results.failures if results.status(scan_id) == "failed"]:
        yield f"Left out, because they failed: {some(failures)}."
    if review := [scan_id for scan_id in ids if results.status(scan_id) == "review"]:
        yield f"Written, but marked for review: {some(review)}."


def scale_notes(doubts: dict[str, str], guessed: list[str]) -> Iterator[str]:
    """`doubts` says why the stated units do not suit a scan, and `guessed` are written in mm with no stated scale."""
    if doubts:
        yield f"--units is not used for {some(list(doubts))}: {next(iter(doubts.values()))}."
    if guessed:
        yield f"The millimetres rest on a scale that was not stated, for {some(guessed)}; state it with --units."
