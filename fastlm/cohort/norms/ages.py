"""Ages and sexes from a subject sheet."""

import re
from collections.abc import Sequence

from fastlm.core.errors import ArgumentError
from fastlm.formats.files import quote
from fastlm.formats.subjects import Subjects
from fastlm_kernels.arrays import Floats

OLDEST = 120.0  # years
PER_YEAR = {
    **dict.fromkeys(("", "y", "yr", "yrs", "year", "years"), 1.0),
    **dict.fromkeys(("mo", "mos", "mths", "month", "months"), 12.0),
    **dict.fromkeys(("wk", "wks", "week", "weeks"), 365.25 / 7),
    **dict.fromkeys(("d", "day", "days"), 365.25),
}
SPELLINGS = {
    **dict.fromkeys(("m", "man", "boy"), "male"),
    **dict.fromkeys(("f", "w", "woman", "girl"), "female"),
}
_AGE = re.compile(r"age(?: ?at ?scan)?(?: ?in)? ?([a-z]*)")


def ages_and_sexes(subjects: Subjects, ids: Sequence[str]) -> tuple[Floats, list[str | None]]:
    """Years, NaN where empty, and each sex as `sex_of` spells it."""
    title, per_year = age_column(subjects)
    ages = subjects.numbers(title, ids) / per_year
    for scan_id, age in zip(ids, ages, strict=True):
        if age < 0 or age > OLDEST:
            raise ArgumentError(
                f"{subjects.path}: line {subjects.lines[scan_id]}: {age:g} years is no age; "
                'for another unit, title the column as in "age (months)"'
            )
    return ages, [cell and sex_of(cell) for cell in subjects.texts(sex_column(subjects), ids)]


def age_column(subjects: Subjects) -> tuple[str, float]:
    """Its title, and how many of its unit make a year."""
    matches = {title: _AGE.fullmatch(" ".join(re.findall(r"[^\W_]+", title.casefold()))) for title in subjects.columns}
    units = {title: PER_YEAR[match[1]] for title, match in matches.items() if match and match[1] in PER_YEAR}
    if not units:
        title = subjects.title("age")
        raise ArgumentError(f"{subjects.path}: the unit of {quote(title)} must be years, months, weeks or days")
    if len(units) > 1 and len(set(units.values())) < len(units):
        raise ArgumentError(f"{subjects.path}: the age may be {' or '.join(map(quote, units))}; rename one")
    return min(units.items(), key=lambda column: column[1])


def sex_column(subjects: Subjects) -> str:
    return subjects.find("sex") or subjects.find("gender") or subjects.title("sex")


def sex_of(cell: str) -> str:
    """One spelling for each word. Codes such as 1 and 2 stay codes, since labs use them both ways round."""
    word = " ".join(cell.casefold().split()).removesuffix(".0")
    return SPELLINGS.get(word, word)
