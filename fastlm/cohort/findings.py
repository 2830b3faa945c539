"""The tables and meshes of a model's effects."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from fastlm.cohort.effects import Contrast, Effect, Effects
from fastlm.core.scan import Scan
from fastlm.formats.scans.writing import derived_mesh
from fastlm.formats.table import csv_line, encoded
from fastlm.picture.painting import Key

TABLE, MAPS = "effects.csv", "effects"
HEADER = "term,df,r2,f,p,p_local\n"
MAP_HEADER = "contrast,point,dx_mm,dy_mm,dz_mm,outward_mm,p,scale_source\n"
DRAWN_CONTRASTS = 6  # of a term with many levels. Its table has them all.
LONGEST_STEM = 60  # characters


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """For each term or variable, a name that any disk takes and no other has: age:sex becomes age_by_sex."""
    stems: dict[str, str] = {}
    for name in names:
        stem = re.sub(r"\W+", "_", name.replace(":", "_by_")).strip("_")[:LONGEST_STEM] or "term"
        while stem.casefold() in map(str.casefold, stems.values()) or re.fullmatch(r"(?i)con|prn|aux|nul", stem):
            stem += "_"
        stems[name] = stem
    return stems


def drawn_contrasts(effects: Effects) -> Iterator[tuple[Effect, Contrast, str]]:
    """Each with the path of its files, less the suffix."""
    for effect, stem in zip(effects.terms, file_stems(one.term for one in effects.terms).values(), strict=True):
        for number, contrast in enumerate(effect.contrasts[:DRAWN_CONTRASTS], 1):
            yield effect, contrast, f"{MAPS}/{stem}" + f"-{number}" * (number > 1)


def key_for(contrast: Contrast) -> Key:
    return Key.of(np.r_[contrast.outward, -contrast.outward, -1e-3])


def effect_files(effects: Effects, scale_source: str) -> dict[str, bytes]:
    """By their paths in the cohort's folder."""
    rows: list[list[object]] = [[one.term, one.df, one.r2, one.f, one.p, one.p_local] for one in effects.terms]
    files = {TABLE: encoded(HEADER + "".join(map(csv_line, rows)))}
    for effect, stem in zip(effects.terms, file_stems(one.term for one in effects.terms).values(), strict=True):
        lines = [MAP_HEADER]
        for contrast in effect.contrasts:
            numbers = np.column_stack([contrast.shift, contrast.outward, effect.p_map])
            text = ("%.4f,%.4f,%.4f,%.4f,%.6g\n" * len(numbers) % tuple(numbers.ravel().tolist())).replace("nan", "")
            label = csv_line([contrast.label])[:-1]
            lines += [f"{label},{point},{line},{scale_source}\n" for point, line in enumerate(text.splitlines(), 1)]
        files[f"{MAPS}/{stem}.csv"] = encoded("".join(lines))
    for _, contrast, path in drawn_contrasts(effects):
        colors = key_for(contrast).colors(contrast.outward)
        files[f"{path}.ply"] = derived_mesh(
            Scan(effects.mean_face.vertices, effects.mean_face.triangles, colors), "ply"
        )
    return files
