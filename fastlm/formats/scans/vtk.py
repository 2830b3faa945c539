"""VTK's `.vtk` and `.vtp`, through VTK in a process of its own, which later files share."""

import atexit
import mmap
import os
import pickle
import re
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.scan import Scan
from fastlm.formats.limits import check_counts
from fastlm.formats.scans import vtk_process
from fastlm.formats.scans.parts import Part, fans, join_parts

# A reader that takes longer than a minute and a second for each MB has hung.
PATIENCE_SECONDS, BYTES_PER_SECOND = 60, 2**20
LEGACY_COUNTS = re.compile(rb"\n(POINTS|POINT_DATA|POLYGONS|TRIANGLE_STRIPS|CELLS) +(\d{1,18})(?: +(\d{1,18}))?")
XML_COUNTS = re.compile(rb'NumberOf(Points|Polys|Strips|Verts|Lines)="(\d{1,18})"()')


def read_vtk(path: Path) -> Scan:
    return join_parts([vtk_part(read_arrays(path), str(path))], str(path))


def read_arrays(path: Path) -> dict[str, Any]:
    """What `vtk_process.arrays` gives for this file."""
    if find_spec("vtkmodules") is None:
        raise ScanError(f"{path}: reading this format needs VTK; install it with: pip install vtk")
    section = _check_claims(path)
    answer = _READER.ask(path)
    if isinstance(answer, str):
        raise ScanError(f"{path}: is cut or damaged: {answer.strip()[:300]}{section}")
    return answer


def vtk_part(arrays: dict[str, Any], name: str) -> Part:
    corners, offsets = arrays["corners"], arrays["offsets"]
    sizes = np.diff(offsets)
    if len(sizes) and (offsets[0] != 0 or sizes.min() < 0 or offsets[-1] != len(corners)):
        raise ScanError(f"{name}: the offsets of its polygons do not fit their {len(corners):,} corners")
    return Part(arrays["vertices"], corners[fans(offsets[:-1], sizes)], arrays["colors"])


def _check_claims(path: Path) -> str:
    """Returns how far a legacy file gets, for messages: VTK names the place of a fault only in XML."""
    pattern = XML_COUNTS if path.suffix.lower() == ".vtp" else LEGACY_COUNTS
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        claims = pattern.findall(text)
    for what, count, corners in claims:
        if what.upper().startswith(b"POINT"):
            check_counts(path, int(count))
        else:
            check_counts(path, 0, max(int(count), int(corners or 0) // 4))
    return f" (the last section in the file is {claims[-1][0].decode()})" if claims and pattern is LEGACY_COUNTS else ""


class _Reader:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._process: Any = None
        self._owner = 0  # the id of the process that started it: a forked copy needs one of its own

    def ask(self, path: Path) -> Any:
        with self._turn:
            if self._process is None or self._owner != os.getpid() or self._process.poll() is not None:
                self._start()
            patience = threading.Timer(PATIENCE_SECONDS + path.stat().st_size / BYTES_PER_SECOND, self._process.kill)
            patience.start()
            answer = None
            try:
                with suppress(EOFError, OSError, pickle.UnpicklingError):
                    pickle.dump(str(path.absolute()), self._process.stdin)
                    self._process.stdin.flush()
                    answer = pickle.load(self._process.stdout)
            finally:
                patience.cancel()
                if answer is None:  # also when interrupted, or the next file would get this one's answer
                    self.stop()
            return "VTK's reader stopped while reading it" if answer is None else answer

    def _start(self) -> None:
        command = [sys.executable, "-P", vtk_process.__file__]  # -P: our vtk.py must not hide the package
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._owner = os.getpid()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None and self._owner == os.getpid():
            with suppress(OSError), process:
                process.kill()


_READER = _Reader()
atexit.register(_READER.stop)
