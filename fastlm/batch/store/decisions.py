"""Accepting and excluding, and what each means once the scan or its result has changed.

An exclusion holds whatever happens, since it may stand for a withdrawn consent. An acceptance answers the reasons that
the person saw, for the face where it then lay, on that surface. Beyond that it is kept, and the scan asks for review.
"""

import json
from collections.abc import Iterable

import numpy as np

from fastlm.batch.store.records import Source
from fastlm.batch.store.work import DECISION, Act
from fastlm.core.reasons import Reason
from fastlm.core.result import ACCEPTED, Decision, Result
from fastlm_kernels.arrays import Floats

# mm in the face frame: places as far apart as a face's features, at which two poses are compared.
PROBES = np.array([[50.0, 30, 0, 1], [-50, 30, 0, 1], [0, -70, 0, 1], [0, 0, -50, 1]]).T
SAME_PLACE_MM = 5.0  # less than a wrong pose or unit moves them, and more than another model or a correction does


def deciding(decision: Decision, result: Result | None, source: Source) -> Act:
    """The act of deciding so, on seeing this result."""
    value: dict[str, object] = {name: getattr(decision, name) for name in ("verdict", "note", "by", "at")}
    if result and decision.verdict == ACCEPTED:
        value |= {"reasons": sorted({reason.code for reason in result.reasons}), "pose": result.pose[:3].tolist()}
    return Act(DECISION, "", json.dumps(value)).on(source)


def decision_of(act: Act, source: Source, reasons: Iterable[Reason], pose: Floats | None) -> Decision:
    """How the act stands with a scan's present source and result. A failure has no reasons and no pose."""
    value = json.loads(act.value)
    # A file that cannot be read has no surface, which is no change of surface.
    holds = act.holds_on(source) or not (source.surface or pose is not None)
    if value["verdict"] == ACCEPTED:
        codes = {reason.code for reason in reasons}
        holds = holds and pose is not None and codes <= {*value["reasons"]}
        holds = holds and pose is not None and (not codes or _is_same_place(value["pose"], pose))
    return Decision(value["verdict"], value["note"], value["by"], value["at"], outdated=not holds)


def outdated_reason(decision: Decision) -> Reason:
    what = "the surface or its fit" if decision.verdict == ACCEPTED else "the surface"
    return Reason(f"{what} has changed since it was {decision.verdict}; decide again", "outdated_decision")


def _is_same_place(then: list[list[float]], now: Floats) -> bool:
    if then == now[:3].tolist():
        return True
    moved = np.array(then) @ np.linalg.solve(now, PROBES)
    return bool(np.linalg.norm(moved - PROBES[:3], axis=0).max() < SAME_PLACE_MM)
