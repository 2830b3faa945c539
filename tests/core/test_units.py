import pytest

from fastlm import ArgumentError
from fastlm.core.units import parse_units, settle_scale


@pytest.mark.parametrize("size", [0.5, 0.6, 1, 1.2])
@pytest.mark.parametrize("mm", [1, 10, 25.4, 1000])
def test_the_unit_is_guessed_for_infants_and_adults(size, mm):
    assert settle_scale(mm / size, None) == (mm, "guessed")


def test_a_stated_or_unknown_scale():
    assert settle_scale(200, None) == (200, "unknown")
    assert settle_scale(1000, 910) == (910, "stated")


def test_spellings_of_units():
    assert [parse_units(units) for units in ("MM", "metres", "Inches", "910", 0.5, None)] == [
        1,
        1000,
        25.4,
        910,
        0.5,
        None,
    ]
    for units in ("feet", 0, "-1", "nan", "inf"):
        with pytest.raises(ArgumentError, match="units must be"):
            parse_units(units)
