"""Draco's compressed meshes, in a glTF or as a `.drc` file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.formats.files import require_extra
from fastlm.formats.reader_process import ReaderProcess
from fastlm.formats.sources import Source
from fastlm_kernels.arrays import Ints

_READER = ReaderProcess(str(Path(__file__).with_name("draco_process.py")))


class Decoded(NamedTuple):
    triangles: Ints | None
    attributes: dict[int | str, np.ndarray]  # by id, and the first of each kind also by that, such as "COLOR"


def read_draco(path: Source) -> Scan:
    triangles, attributes = decode(path.read_bytes(), path)
    return Scan(attributes.get("POSITION", []), triangles, attributes.get("COLOR"), name=str(path))


def decode(data: bytes, name: object) -> Decoded:
    require_extra(name, "DracoPy", "draco")
    answer = _READER.ask(data, len(data)) or "the decoder stopped while reading it"
    if isinstance(answer, str):
        raise ScanError(f"{name}: its Draco mesh is cut or damaged: {answer}")
    triangles, attributes = answer
    return Decoded(triangles, {key: values for *keys, values in reversed(attributes) for key in keys})
