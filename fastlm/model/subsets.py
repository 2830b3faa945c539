"""The landmark sets that follow from a model's own, and so are in no model file."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from fastlm.model.parts import BarycentricPoints


def subsets_of(stored: Mapping[str, BarycentricPoints]) -> dict[str, BarycentricPoints]:
    """Each set of subsets.toml whose points these sets have, and whose name they have not taken."""
    subsets = {}
    for name, entry in tomllib.loads(Path(__file__).with_name("subsets.toml").read_text(encoding="utf-8")).items():
        names, whole = entry["points"], stored.get(entry["of"])
        sources = list(names.values() if isinstance(names, dict) else names)
        if name not in stored and whole and set(sources) <= set(whole.names):
            subsets[name] = replace(whole.take([whole.names.index(source) for source in sources]), names=tuple(names))
    return subsets
