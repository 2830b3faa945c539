"""The summary table of the 3D Facial Norms (Weinberg et al. 2016), as FaceBase publishes it."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastlm.core.errors import ArgumentError
from fastlm.formats.files import PathLike, check_file
from fastlm_kernels.arrays import Floats

POPULATION = "3D Facial Norms (Weinberg et al. 2016): people of European ancestry in the United States"
COLUMNS = ("field", "age_floor", "age_ceiling", "sex", "n", "mean", "sd")
SEXES = {"1": "male", "2": "female", "3": "both"}
LARGEST_FILE = 2**23  # bytes: sixty times the published table

BY_CALIPER = "the table's was taken with calipers, which press on the bone"
OTHER_POINT = "the table's raters put {} elsewhere than fastlm does"


@dataclass(frozen=True)
class Field:
    """A straight distance of the table."""

    landmarks: tuple[str, str]
    differs: str = ""  # why it cannot be compared with fastlm's distance between the landmarks of those names


FIELDS = {
    "maxcranwidth": Field(("eu_r", "eu_l"), BY_CALIPER),
    "minfrntwidth": Field(("ft_r", "ft_l")),  # with calipers too, but on thin skin, and scans agree
    "maxfacewidth": Field(("zy_r", "zy_l"), BY_CALIPER),
    "mandwidth": Field(("go_r", "go_l"), BY_CALIPER),
    "maxcranlength": Field(("g", "op"), BY_CALIPER),
    "cranbasewidth": Field(("t_r", "t_l")),
    "morphfaceheight": Field(("n", "gn")),
    "upfaceheight": Field(("n", "sto")),
    "lowfaceheight": Field(("sn", "gn")),
    "incanthwidth": Field(("en_r", "en_l")),
    "outcanthwidth": Field(("ex_r", "ex_l"), OTHER_POINT.format("exocanthion")),
    "nasalwidth": Field(("al_r", "al_l")),
    "subnasalwidth": Field(("sbal_r", "sbal_l"), OTHER_POINT.format("subalare")),
    "nasalpro": Field(("sn", "prn")),
    "nasalheight": Field(("n", "sn")),
    "nasalbdglength": Field(("n", "prn")),
    "labfiswidth": Field(("ch_r", "ch_l")),
    "philwidth": Field(("cph_r", "cph_l")),
    "phillength": Field(("sn", "ls")),
    "uplipheight": Field(("sn", "sto")),
    "lowlipheight": Field(("sto", "sl")),
    "upvermheight": Field(("ls", "sto")),
    "lowvermheight": Field(("sto", "li")),
    "cutlowlipheight": Field(("li", "sl")),
} | {
    f"{stem}_{side}": Field((f"{start}_{side}", end.format(side)), differs)
    for stem, start, end, differs in [
        ("upfacedepth", "t", "n", ""),
        ("midfacedepth", "t", "sn", ""),
        ("lowfacedepth", "t", "gn", ""),
        ("palpfislength", "en", "ex_{}", OTHER_POINT.format("exocanthion")),
        ("nasalalalength", "ac", "prn", ""),
    ]
    for side in "lr"
}


@dataclass(frozen=True, eq=False)
class Cells:
    """One field for one sex, in order of age. Each array is (cells,)."""

    floors: Floats  # years
    ceilings: Floats  # years; a cell holds the ages below this
    counts: Floats
    means: Floats  # mm
    sds: Floats  # mm

    @property
    def ages(self) -> Floats:
        return (self.floors + self.ceilings) / 2


def read_facial_norms(path: PathLike) -> dict[str, dict[str, Cells]]:
    """A key of FIELDS, then "male", "female" or "both", to its cells. Cells with no spread are left out."""
    check_file(Path(path), LARGEST_FILE, ArgumentError)
    rows: dict[str, dict[str, list[list[float]]]] = {}
    with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.DictReader(file)
        try:
            if not set(reader.fieldnames or ()) >= set(COLUMNS):
                raise ArgumentError(f"{path}: the 3D Facial Norms table has the columns {', '.join(COLUMNS)}")
            for row in reader:
                if row["field"] in FIELDS and row["sd"] not in ("", "NA"):
                    cell = [float(row[name]) for name in ("age_floor", "age_ceiling", "n", "mean", "sd")]
                    if not np.isfinite(cell).all() or cell[0] >= cell[1]:
                        raise ValueError
                    if cell[2] > 1 and cell[4] > 0:
                        rows.setdefault(row["field"], {}).setdefault(SEXES[row["sex"]], []).append(cell)
        except (ValueError, TypeError, KeyError, csv.Error):
            raise ArgumentError(f"{path}: line {reader.line_num} is not a row of the 3D Facial Norms table") from None
    if not rows:
        raise ArgumentError(f"{path}: it holds no field of the 3D Facial Norms")
    return {
        field: {sex: Cells(*np.array(sorted(cells)).T) for sex, cells in sexes.items()} for field, sexes in rows.items()
    }
