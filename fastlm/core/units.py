"""How many millimetres a scan's unit is."""

import math

from fastlm.core.errors import ArgumentError

MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
SPELLINGS = {
    "millimetre": "mm",
    "millimeter": "mm",
    "centimetre": "cm",
    "centimeter": "cm",
    "metre": "m",
    "meter": "m",
    "inch": "in",
    "inches": "in",
}
# From a newborn's face to the largest adult's, as a fraction of the mean face's size.
FACE_SIZES = (0.45, 1.25)


def parse_units(units: str | float | None) -> float | None:
    """Millimetres per unit, from a unit's name or a number. None stays None."""
    if units is None:
        return None
    text = str(units).strip().lower()
    name = SPELLINGS.get(text) or SPELLINGS.get(text.removesuffix("s"), text)
    try:
        value = MM_PER_UNIT.get(name) or float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise ArgumentError(f"units must be mm, cm, m, in or a positive number of mm per unit, not {units!r}")
    return value


def size_fault(size: float) -> str:
    """Why a stated unit cannot be right if it makes a face this many times the mean face's size; or ""."""
    possible = FACE_SIZES[0] <= size <= FACE_SIZES[1]
    return "" if possible else f"in the stated unit this face is {size:.3g} times an adult's size"


def settle_scale(scale: float, stated: float | None) -> tuple[float, str]:
    """(mm per unit, its source), given the factor that brings the scanned face to the mean face's size."""
    if stated is not None:
        return stated, "stated"
    fitting = [mm for mm in MM_PER_UNIT.values() if not size_fault(mm / scale)]
    # Only the very smallest faces in cm fit inches too, as large adults' faces, which are the commoner.
    return (max(fitting), "guessed") if fitting else (scale, "unknown")
