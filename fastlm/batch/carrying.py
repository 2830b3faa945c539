"""Bringing a person's work over from another results file."""

from collections.abc import Mapping
from pathlib import Path

from fastlm.batch.fingerprint import is_untouched
from fastlm.batch.store import Results, ResultsWriter, Source, open_results
from fastlm.batch.store.work import HIDDEN, POINT, Work, inherited, joined, placed, placing
from fastlm.batch.tracing import Look, trace
from fastlm.formats.listing import PathLike


def carry_work(path: PathLike, writer: ResultsWriter, files: Mapping[str, Path | None], look: Look) -> list[str]:
    """Add the work on these scans (id to path) and their earlier fits. Returns a warning for what has no place."""
    warnings = []
    with open_results(path) as old:
        writer.restrict_to(path)
        sources = {old_id: old.source(old_id) for old_id in (*old, *old.failures)}
        id_at = {source.path or old_id: old_id for old_id, source in sources.items()}
        places = {scan_id: id_at[at] for scan_id, file in files.items() if (at := str(file or scan_id)) in id_at}
        seen = {
            scan_id: sources[old_id]
            for scan_id, old_id in places.items()
            if (file := files[scan_id]) and sources[old_id].surface and is_untouched(file, sources[old_id])
        }
        unseen = [scan_id for scan_id in files if scan_id not in seen]
        seen |= {scan_id: reading.source for scan_id, reading in look(unseen, False).items()}
        found = trace(old, dict(sorted(seen.items())), places, {*sources, *old.work} - {*places.values()}, look)
        for scan_id, old_ids in found.origins.items():
            work = _carry(old, old_ids, writer, scan_id, seen[scan_id])
            if unused := [name for name in placed(work.acts) if name not in writer.landmark_names]:
                warnings.append(f"{scan_id}: kept but not used, as this landmark set lacks them: {' '.join(unused)}")
        carried = {old_id for old_ids in found.origins.values() for old_id in old_ids}
        for old_id in sorted(set(old.work) - carried):
            warnings.append(f"{path}: the work on {old_id} is not carried: it is not among these scans")
    return warnings


def _carry(old: Results, old_ids: list[str], writer: ResultsWriter, scan_id: str, source: Source) -> Work:
    """What was done in the new file holds, and so does what was undone there."""
    own = writer.work_on(scan_id)
    keys = {act.key for act in own.acts}
    keys |= {(HIDDEN, name) for kind, name in keys if kind == POINT}
    keys |= {(POINT, name) for kind, name in own.in_force(source) if kind == HIDDEN}
    fits = writer.fits(scan_id)
    used = {(*act.key, act.value) for fit in fits for act in placing({n: fit.landmarks[n] for n in fit.manual}, source)}
    acts = inherited([old.work_on(old_id).bound(source) for old_id in old_ids]).acts
    new = [act for act in acts if act.key not in keys and (*act.key, act.value) not in used]
    # The work first: once the old fits are here, their points count as carried.
    writer.set_work(scan_id, joined([Work(tuple(new)), own]))
    writer.add_fits(scan_id, [fit for old_id in old_ids for fit in old.fits(old_id)])
    return Work(tuple(new))
