"""Accepting and excluding scans. `store/decisions.py` says how long each holds."""

import getpass
import os
from collections.abc import Iterable
from contextlib import closing, suppress
from datetime import UTC, datetime

from fastlm.batch.store.appending import Appender
from fastlm.batch.store.decisions import deciding
from fastlm.batch.store.turns import SharedResults
from fastlm.batch.store.work import DECISION
from fastlm.batch.store.writer import Mismatch, unknown_id
from fastlm.core.errors import ArgumentError
from fastlm.core.result import ACCEPTED, EXCLUDED, Decision

LONGEST_NOTE = 2000  # characters, some paragraphs: the file gives each act the room of the longest
Ids = str | Iterable[str]


def accept(
    results: str | os.PathLike[str], ids: Ids, *, note: str = "", by: str | None = None, undo: bool = False
) -> dict[str, Decision]:
    """Record that a person has checked these scans, which makes them ok. Returns the decisions that this replaces.

    `by` is by default the user's login name. If one id is unknown, or has failed, nothing is stored.
    """
    return _decide_all(results, ids, ACCEPTED, note, by, undo)


def exclude(
    results: str | os.PathLike[str], ids: Ids, *, note: str = "", by: str | None = None, undo: bool = False
) -> dict[str, Decision]:
    """Leave these scans out of every table, export and alignment. Otherwise as `accept`."""
    return _decide_all(results, ids, EXCLUDED, note, by, undo)


def decide(writer: Appender, scan_id: str, verdict: str, note: str, by: str | None) -> None:
    """Store a decision, in place of any that the scan had."""
    for what, text in (("note", note), ("name", by or "")):
        if not isinstance(text, str) or len(text) > LONGEST_NOTE:
            raise ArgumentError(f"a {what} must be text of at most {LONGEST_NOTE:,} characters")
    result = writer.get(scan_id) if verdict == ACCEPTED else None
    if verdict == ACCEPTED and result is None:
        raise Mismatch(f"{writer.path}: {scan_id} has no result to accept; give it hints, or exclude it")
    decision = Decision(verdict, note, _user() if by is None else by, datetime.now(UTC).isoformat(timespec="seconds"))
    writer.set_work(scan_id, writer.work_on(scan_id).changed([deciding(decision, result, writer.source(scan_id))]))


def undecide(writer: Appender, scan_id: str) -> None:
    writer.set_work(scan_id, writer.work_on(scan_id).withdrawing([(DECISION, "")], writer.source(scan_id)))


def _decide_all(
    results: str | os.PathLike[str], ids: Ids, verdict: str, note: str, by: str | None, undo: bool
) -> dict[str, Decision]:
    ids = dict.fromkeys([ids] if isinstance(ids, str) else ids)
    if undo and note:
        raise ArgumentError("undoing a decision erases its note, so it takes none")
    replaced = {}
    with closing(SharedResults(results)) as shared, shared.turn() as writer:
        for scan_id in ids:
            if not writer.has(scan_id):
                raise unknown_id(writer, scan_id, ", so nothing was stored")
            if standing := writer.decision(scan_id):
                replaced[scan_id] = standing
            same = standing if standing and standing.verdict == verdict else None
            if undo and not same:
                raise Mismatch(f"{results}: {scan_id} is not {verdict}, so nothing was undone")
            if undo:
                undecide(writer, scan_id)
            else:
                decide(writer, scan_id, verdict, note or (same.note if same else ""), by)
    return replaced


def _user() -> str:
    with suppress(OSError, KeyError, ImportError):  # a container may have no name for its user
        return getpass.getuser()
    return ""
