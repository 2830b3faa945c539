"""Wavefront material libraries, of which only the diffuse images matter."""

import re
from pathlib import Path

from fastlm.core.errors import ScanError
from fastlm.formats.files import check_file, find_beside, name_from
from fastlm.formats.limits import MAX_MATERIAL_BYTES
from fastlm.formats.scans.images import Images
from fastlm.formats.sources import Source

MAX_MATERIALS = 4096  # a scanner writes one for each camera or atlas
STATEMENT = re.compile(rb"(?i)(newmtl|map_kd|map_ka)(?:[ \t]+(.*))?")
OPTION = re.compile(
    rb"-(?:(?:blendu|blendv|bm|boost|cc|clamp|imfchan|texres|type)\s+\S+|(?:mm|o|s|t)(?:\s+[-+.\d]+(?=\s)){1,3})\s+"
)


def read_materials(obj: Source, libraries: list[bytes], images: Images) -> dict[bytes, int]:
    """Material name -> index in `images`, or -1, from what follows each `mtllib`."""
    materials: dict[bytes, int] = {}
    for library in libraries:
        name = name_from(library)
        # One name may hold spaces, and one line may hold several names.
        whole = find_beside(obj.parent, name)
        paths = [whole] if whole else [path for part in name.split()[:16] if (path := find_beside(obj.parent, part))]
        if not paths:
            images.note(f"the material file {name} is missing, so no texture is used")
        for path in paths:
            try:
                check_file(path, MAX_MATERIAL_BYTES, ScanError)
                for material, reference in _image_names(path).items():
                    materials[material] = images.find(path.parent, [name_from(reference)]) if reference else -1
            except (ScanError, OSError) as error:
                images.note(f"the material file is not used: {error}")
    return materials


def _image_names(path: Path) -> dict[bytes, bytes]:
    names: dict[bytes, bytes] = {}
    material = b""
    for line in path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines():
        if not (match := STATEMENT.fullmatch(line.strip())):
            continue
        keyword, value = match[1].lower(), match[2] or b""
        if keyword == b"newmtl":
            material = value
            names[material] = b""
        elif keyword == b"map_kd" or not names.get(material):
            start = 0
            while option := OPTION.match(value, start):
                start = option.end()
            names[material] = value[start:]
    if len(names) > MAX_MATERIALS:
        raise ScanError(f"{path}: it has {len(names):,} materials, and the limit is {MAX_MATERIALS:,}")
    return names
