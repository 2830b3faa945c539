"""Which scans go into a table, an export or an alignment, and in which order a person should look at them."""

from collections.abc import Iterable, Mapping

from fastlm.batch.store import Results
from fastlm.core.errors import ResultsError
from fastlm.core.result import Result

STATUSES = ("failed", "review", "ok", "excluded")  # worst first


def choose_scans(
    results: Mapping[str, Result], ids: Iterable[str] | None = None, *, only_ok: bool = False
) -> tuple[str, ...]:
    """The ids to use, of all the results or of these: never the excluded, and with `only_ok` none that is to review.

    An accepted scan is ok. Raises ResultsError if there were scans, and none is left.
    """
    status = results.status if isinstance(results, Results) else lambda scan_id: results[scan_id].status
    wanted = ("ok",) if only_ok else ("ok", "review")
    given = tuple(results if ids is None else ids)
    chosen = tuple(scan_id for scan_id in given if status(scan_id) in wanted)
    if given and not chosen:
        name = results.path if isinstance(results, Results) else "results"
        raise ResultsError(f"{name}: no scan is left, since each is excluded{' or to review' * only_ok}")
    return chosen


def rank(status: str, uncertainty: float | None, unseen: int) -> tuple[float, ...]:
    """Sorts the worst scan first, given its landmarks' mean radius and how many of them are not seen."""
    return STATUSES.index(status), -(uncertainty or 0), -unseen


def left_out_lines(results: Results, *, only_ok: bool = False) -> list[str]:
    """What a command says of the results that `choose_scans` passes over."""
    groups = {"excluded": [scan_id for scan_id in results.excluded if scan_id in results]}
    if only_ok:
        groups["to review"] = [scan_id for scan_id in results if results.status(scan_id) == "review"]
    return [f"Left out, because they are {why}: {some(ids)}." for why, ids in groups.items() if ids]


def some(ids: Iterable[str]) -> str:
    """The first few ids, and how many more there are."""
    ids = list(ids)
    return ", ".join(ids[:3]) + (f" and {len(ids) - 3:,} more" if len(ids) > 3 else "")
