"""One scan's picture for the report, as a worker draws it."""

import hashlib
from dataclasses import dataclass

from fastlm.batch.fingerprint import read_landmarked
from fastlm.batch.store import Source
from fastlm.core.errors import ScanError
from fastlm.core.result import Result
from fastlm.picture.faces import as_jpeg

QUALITY = 75  # of JPEG, which takes a tenth of PNG's time and a quarter of its space
STAND_IN = "The picture shows the dense points, and not the scan"


@dataclass(frozen=True, eq=False)
class Subject:
    source: Source
    result: Result | None

    def name(self, context: str) -> str:
        """A file name that changes with the context, and with whatever the picture shows."""
        digest = hashlib.sha256(f"{context} {self.source.sha256}".encode())
        if result := self.result:
            digest.update(result.landmarks.points.tobytes() + result.pose.tobytes())
            digest.update(repr((result.visibility, result.manual)).encode())
        return digest.hexdigest()[:32]


def draw(color: bool, subject: Subject) -> tuple[bytes, str]:
    """(a JPEG, or nothing; why it does not show the scan, if it does not)."""
    try:
        scan, remark = read_landmarked(subject.source), ""
    except ScanError as error:
        if subject.result is None:
            return b"", f"No picture: {error}"
        scan, remark = None, f"{STAND_IN}: {error}"
    return as_jpeg(scan, subject.result, color, QUALITY), remark
