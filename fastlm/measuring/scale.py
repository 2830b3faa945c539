"""Whether a scan's lengths can be given in millimetres."""

from dataclasses import dataclass

from fastlm.result import Result

# Stated over guessed. Within these lie a newborn, and inches taken for centimetres; beyond them, no face.
CREDIBLE = (0.25, 3.0)
ADVICE = "state it with --units"


@dataclass(frozen=True)
class Scale:
    mm_per_unit: float  # if there is a doubt: the result's own guess
    doubt: str = ""  # why no length may be given


def settled_scale(result: Result, stated: float | None) -> Scale:
    """`stated` is mm per unit, and serves a scan that was detected with none."""
    own = result.mm_per_unit
    if result.scale_source == "stated":
        return Scale(own)
    if stated is not None and CREDIBLE[0] <= stated / own <= CREDIBLE[1]:
        return Scale(stated)
    if result.scale_source == "guessed" and own == 1:  # in a mixed cohort, the stated unit is that of the others
        return Scale(own)
    if stated is not None:
        return Scale(own, f"--units gives {stated:g} mm per unit, but the face's size suggests {own:.3g}")
    if result.scale_source == "unknown":
        return Scale(own, f"the scale is unknown; {ADVICE}")
    return Scale(own, f"the scale is only guessed, as {own:g} mm per unit; {ADVICE}")
