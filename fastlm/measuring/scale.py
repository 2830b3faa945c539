"""Whether a scan's lengths can be given in millimetres."""

from dataclasses import dataclass

from fastlm.batch.store import StoredTemplate
from fastlm.core.result import Result
from fastlm.core.units import size_fault
from fastlm.geometry.transforms import face_pose, scale_of
from fastlm.measuring.inputs import shipped_template

# Stated over guessed. Within these lies inches taken for centimetres; a unit beyond them was meant for other scans.
MISTAKABLE = (0.25, 3.0)
SCALE_SOURCES = ("stated", "guessed", "unknown")  # from the surest
ADVICE = "state it with --units"


@dataclass(frozen=True)
class Scale:
    mm_per_unit: float  # if there is a doubt: the result's own
    source: str  # "stated", "guessed" or "unknown"
    doubt: str = ""  # why no length may be given


def settled_scale(result: Result, stated: float | None, template: StoredTemplate | None = None) -> Scale:
    """`stated` is mm per unit, and serves a scan that was detected with none, if detection would have accepted it.

    `template` is the mean face that the size is judged against, as `template_of` gives it. The shipped one is known.
    """
    own, source = result.mm_per_unit, result.scale_source
    if source == "stated":
        return Scale(own, source)
    in_mm = source == "guessed" and own == 1
    if stated is None:
        cause = "unknown" if source == "unknown" else f"only guessed, as {own:g} mm per unit"
        return Scale(own, source, "" if in_mm else f"the scale is {cause}; {ADVICE}")
    if in_mm and not MISTAKABLE[0] <= stated <= MISTAKABLE[1]:  # a mixed cohort
        return Scale(own, source)
    if source == "unknown":  # its own is that of a face of the mean size
        fault = size_fault(stated / own)
    elif stated == own:  # a unit is guessed only if it gives a possible size
        fault = ""
    elif template := template or shipped_template(result.template_id):
        fault = size_fault(stated / scale_of(face_pose(result.dense, template.vertices)))
    else:
        return Scale(own, source, "without its results file the face's size cannot be judged; give units to detect")
    if fault:
        return Scale(own, source, f"{fault}; its size suggests {own:.4g} mm per unit, not {stated:g}")
    return Scale(stated, "stated")
