"""What the shipped landmarks are called in full, and how they are defined."""

import tomllib
from functools import cache
from pathlib import Path

SIDES = {"_l": "left", "_r": "right"}  # the subject's


def describe(name: str) -> tuple[str, str]:
    """A landmark's full name, such as "left alare", and its definition. Both are empty for a name of a user's own."""
    side = SIDES.get(name[-2:], "")
    entry = _glossary().get(name[:-2] if side else name)
    return (f"{side} {entry['term']}".strip(), entry["definition"]) if entry else ("", "")


@cache
def _glossary() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("glossary.toml").read_text(encoding="utf-8"))
