"""Why two scans cannot be compared in mm, or need a look before they are."""

import numpy as np

from fastlm.change.pair import Match, Pair
from fastlm.change.superimposition import Superimposition
from fastlm.core.errors import ComparisonError
from fastlm.core.landmarks import Landmarks
from fastlm.core.reasons import Reason
from fastlm.core.result import Result
from fastlm.measuring.scale import ADVICE, settled_scale
from fastlm_kernels.arrays import Floats

PLAIN_GROWTH = 0.025  # a difference in size that the dense points show by themselves
SAME_SHAPE = 0.9  # mm: the median distance, after scaling, below which two sets of dense points have one shape
LEAST_GROWTH = 0.005  # one that the surfaces show, and that would pass for a change of some tenths of a mm
ANOTHER_PERSON = 1.3  # mm: the median distance between the dense points, on the half of the face that fits best
WORST_FIT = 0.3  # mm: the same across the skin, smoothed, for one person on any clinical scanner
SHOWN = 1.0  # mm that the surface must have moved at one of an expression's landmarks
# Two landmarks, the axis of the face frame, the mm beyond which detection's scatter is no excuse, and the words.
EXPRESSIONS = (
    (("sts",), ("sti",), 1, 3.5, "the lips are {:.0f} mm {}", ("further apart", "closer")),
    (("ch_l",), ("ch_r",), 0, 4.0, "the mouth is {:.0f} mm {}", ("wider", "narrower")),
    (("ch_l", "ch_r"), ("ex_l", "ex_r"), 1, 3.5, "the corners of the mouth are {:.0f} mm {}", ("higher", "lower")),
    (("ps_l", "ps_r"), ("pi_l", "pi_r"), 1, 4.0, "the eyes are {:.0f} mm {}", ("more open", "less open")),
)


def check_scale(result: Result, name: str) -> None:
    if doubt := settled_scale(result, None).doubt:
        raise ComparisonError(f"{name}: no millimetres can be given: {doubt}")


def plain_growth(match: Match) -> float:
    """By how much of its size the later face is larger, if that is plainly all that sets them apart; or 0."""
    return match.growth if abs(match.growth) > PLAIN_GROWTH and match.scaled_miss < SAME_SHAPE else 0.0


def size_reasons(pair: Pair, growth: float, before: Result, after: Result) -> list[Reason]:
    """A difference in size is an error, unless a person stated both scales: then the face may have grown."""
    if abs(growth) < LEAST_GROWTH:
        return []
    fact = f"the later face is {abs(growth):.1%} {'larger' if growth > 0 else 'smaller'} throughout"
    if {before.scale_source, after.scale_source} != {"stated"}:
        raise ComparisonError(f"{pair.names}: the scales are not known to agree: {fact}, in a guessed unit; {ADVICE}")
    return [Reason(f"{fact}; it has grown, or a scale is wrong", "changed_size")]


def pair_reasons(
    match: Match, rigid: Superimposition, before: Result, after: Result, movement: Landmarks
) -> list[Reason]:
    found = [
        Reason(f"the {which} scan is to review: {'; '.join(one.reasons) or 'it has changed'}", "doubtful_scan")
        for which, one in (("earlier", before), ("later", after))
        if one.status == "review"
    ]
    if match.miss > ANOTHER_PERSON or rigid.noise.wide > WORST_FIT:
        return [
            *found,
            Reason(
                f"this may be another person: even the best part fits only to {match.miss:.1f} mm", "another_person"
            ),
        ]
    back = np.linalg.inv(rigid.pose) @ after.pose
    changes = []
    for ends, starts, axis, limit, text, words in EXPRESSIONS:
        if all(one.visibility.get(name) == "seen" for one in (before, after) for name in (*ends, *starts)):
            more = (_span(after, back, ends, starts) - _span(before, before.pose, ends, starts))[axis]
            # An altered jaw may mislead detection about the mouth. A lid's movement hardly shows in the surface.
            shown = "ps_l" in ends or max(np.linalg.norm(movement[name]) for name in (*ends, *starts)) > SHOWN
            changes += [text.format(abs(more), words[int(more < 0)])] if abs(more) > limit and shown else []
    if changes:
        found.append(Reason(f"the expression may have changed: {', '.join(changes)}", "changed_expression"))
    return found


def _span(result: Result, pose: Floats, ends: tuple[str, ...], starts: tuple[str, ...]) -> Floats:
    marks = result.landmarks
    return pose[:3, :3] @ sum(marks[a] - marks[b] for a, b in zip(ends, starts, strict=True)) / len(ends)
