"""Whether a scan's lengths can be given in millimetres."""

import math
from dataclasses import dataclass

import numpy as np

from fastlm.result import Result
from fastlm_kernels.arrays import Floats

# A face's size as a share of the mean face's. Beyond these, stated units are wrong by a factor such as 2.54 or 10.
CREDIBLE_SIZES = (0.3, 2.0)
ADVICE = "state it with --units"


@dataclass(frozen=True)
class Scale:
    mm_per_unit: float  # if there is a doubt: the result's own guess
    doubt: str = ""  # why no length may be given


def scale_of_result(result: Result, template: Floats, stated: float | None) -> Scale:
    """`stated` is mm per unit, for a scan that was given none at detection."""
    own = result.mm_per_unit
    if result.scale_source == "stated":
        return Scale(own)
    if stated is not None:
        size = stated * _spread(result.dense) / _spread(template)
        if CREDIBLE_SIZES[0] <= size <= CREDIBLE_SIZES[1]:
            return Scale(stated)
        return Scale(own, f"at {stated:g} mm per unit, the face would be {size:.3g} times the usual size")
    if result.scale_source == "unknown":
        return Scale(own, f"the scale is unknown; {ADVICE}")
    return Scale(own, "" if math.isclose(own, 1) else f"the scale is only guessed, as {own:g} mm per unit; {ADVICE}")


def _spread(points: Floats) -> float:
    sample = points[:: max(len(points) // 200, 1)]
    return float(np.linalg.norm(sample - sample.mean(axis=0)))
