"""The ways in which people spell a landmark's name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

# Abbreviation -> other names. Abbreviations that schools use for different points (such as s, po, gl) are left out.
MIDLINE = {
    "tr": "trichion",
    "g": "glabella",
    "n": "nasion, nz, nas",
    "se": "sellion, subnasion",
    "rh": "rhinion",
    "prn": "pronasale, pronasion, pn, nose tip, nasal tip, tip of nose",
    "c": "columella",
    "sn": "subnasale",
    "ls": "labiale superius, labrale superius, labiale superior, labrale superior, upper lip outer middle",
    "sts": "stomion superius, stomion superior, upper lip inner middle",
    "sto": "stomion",
    "sti": "stomion inferius, stomion inferior, lower lip inner middle",
    "li": "labiale inferius, labrale inferius, labiale inferior, labrale inferior, lower lip outer middle",
    "sl": "sublabiale, sublabial",
    "pg": "pogonion, pog, chin middle",
    "gn": "gnathion",
    "me": "menton",
}
PAIRED = {
    "en": "endocanthion, endocanthus, inner canthus, medial canthus, inner eye corner, eye inner corner",
    "ex": "exocanthion, exocanthus, ectocanthion, outer canthus, lateral canthus, outer eye corner, eye outer corner",
    "ps": "palpebrale superius, palpebrale superior",
    "pi": "palpebrale inferius, palpebrale inferior",
    "or": "orbitale",
    "os": "orbitale superius",
    "sci": "superciliare",
    "scm": "superciliare mediale, superciliare medialis",
    "scl": "superciliare laterale, superciliare lateralis",
    "chk": "cheekbone",
    "ft": "frontotemporale",
    "fz": "frontozygomaticus, frontozygomatic",
    "mf": "maxillofrontale",
    "al": "alare, nose peak",
    "ac": "alar curvature, alar curvature point, alar crest, alare curvature",
    "sbal": "subalare",
    "cph": "crista philtri, christa philtri, crista philtre",
    "ch": "cheilion, chelion, mouth corner, corner of mouth",
    "zy": "zygion",
    "go": "gonion",
    "t": "tragion",
    "obi": "otobasion inferius, otobasion inferior",
    "obs": "otobasion superius, otobasion superior",
    "sba": "subaurale",
    "sa": "superaurale",
    "pra": "preaurale",
}
STANDARD_NAMES = (
    *MIDLINE,
    "m",
    *(f"{stem}_{side}" for stem in PAIRED for side in "lr"),
    *(f"ibug_{number}" for number in range(1, 69)),
)
SIDES = {"l": "l", "left": "l", "lt": "l", "r": "r", "right": "r", "rt": "r"}
_STEMS = {
    spelling.replace(" ", ""): stem
    for stem, spellings in (MIDLINE | PAIRED).items()
    for spelling in (stem, *spellings.split(", "))
}
_STEMS |= {"lpa": "t_l", "rpa": "t_r"}  # EEG's pre-auricular points, which lie at the tragia or near them
_WORD = re.compile(r"[^\W\d_]+|\d+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_WITH_ABBREVIATION = re.compile(r"([^()]+)\(([^()]+)\)([^()]*)")


def match_names(names: Iterable[str], known: Iterable[str] = STANDARD_NAMES) -> tuple[str, ...]:
    """Each name as `known` spells it: `Pronasale` is `prn`, and `ex_L` and `Exocanthion left` are `ex_l`.

    A name stays as it is if it is unknown, or if its match is not the only one.
    """
    names, known = tuple(names), set(known)
    if not known or known.issuperset(names):
        return names
    keys = Counter(map(_key, known))
    spelling = {key: name for name in known if keys[key := _key(name)] == 1}
    matches = [name if name in known else spelling.get(_key(name), name) for name in names]
    # Points called A, B, C... are not the columella and its neighbours.
    lettered = any(len(match) == 1 and match.isupper() and match not in known for match in matches)
    lettered &= 2 * sum(match in known for match in matches) <= len(matches)
    taken = Counter(matches)
    return tuple(
        name if taken[match] > 1 or (lettered and len(name) == 1) else match
        for name, match in zip(names, matches, strict=True)
    )


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    """What all spellings of one landmark share."""
    name = unicodedata.normalize("NFKC", name)
    if match := _WITH_ABBREVIATION.fullmatch(name):  # Pronasale (prn), Exocanthion (ex) left
        long, short = _key(f"{match[1]} {match[3]}"), _key(f"{match[2]} {match[3]}")
        if long.split("_")[0] == short.split("_")[0]:
            return max(long, short, key=len)
    # A prime marks a soft-tissue point in cephalometry, and is dropped with all other punctuation.
    words = [word.casefold().lstrip("0") or "0" for word in _WORD.findall(_CAMEL.sub(" ", name))]
    if words[:2] == ["soft", "tissue"]:
        words = words[2:]
    joined = "".join(words)
    if joined in _STEMS and words != ["t", "r"]:  # the right tragion is not the trichion
        return _STEMS[joined]
    sides = [index for index, word in enumerate(words) if word in SIDES]
    if sides and len(words) > 1:
        side = SIDES[words.pop(sides[-1])]
        return f"{_STEMS.get(''.join(words)) or ' '.join(words)}_{side}"
    for side in SIDES:  # exl, leftalare, and Cliniface's Lex
        for rest in (joined.removesuffix(side), joined.removeprefix(side)):
            if len(rest) > 1 and _STEMS.get(rest) in PAIRED:
                return f"{_STEMS[rest]}_{SIDES[side]}"
    return " ".join(words).replace("i bug", "ibug") or name


def other_side(name: str) -> str:
    return name[:-1] + {"l": "r", "r": "l"}[name[-1]] if name.endswith(("_l", "_r")) else name
