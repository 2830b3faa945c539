"""The places and pixels of DICOM slices, through pydicom. No tag that tells of the patient is read."""

import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from fastlm.core.errors import ScanError
from fastlm.core.series import has_dicom_mark
from fastlm.formats.files import check_file
from fastlm.formats.limits import MAX_SCAN_BYTES, MAX_SLICES
from fastlm.formats.reader_process import ReaderProcess
from fastlm.formats.volumes import decoder_process
from fastlm.formats.volumes.volume import library, missing, naming_damage
from fastlm_kernels.arrays import Floats

TAGS = """ImageType SOPClassUID SeriesInstanceUID InstanceNumber EchoNumbers ImagePositionPatient
ImageOrientationPatient PixelSpacing SpacingBetweenSlices SliceThickness SamplesPerPixel PhotometricInterpretation
NumberOfFrames Rows Columns BitsAllocated BitsStored PixelRepresentation RescaleIntercept RescaleSlope
SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence PixelData""".split()  # noqa: SIM905
DEFERRED_BYTES = 256  # pixels are read only after the series' size has been checked
DEFLATED = b"1.2.840.10008.1.2.1.99"  # pydicom unpacks such a file whole, and without limit
# The transfer syntaxes 1.2.840.10008.1.2.4.N, which pydicom has no decoder of its own for.
CODECS = {"jpeg": (50, 51, 57, 70), "jpegls": (80, 81), "jpeg2k": (90, 91, 201, 202, 203)}
CODEC_OF = {f"1.2.840.10008.1.2.4.{number}": codec for codec, numbers in CODECS.items() for number in numbers}
_DECODER = ReaderProcess(decoder_process.__file__)
_QUIET = threading.Lock()


@dataclass(frozen=True, eq=False)
class Slice:
    file: Path
    dataset: Any
    frame: int
    series: str
    order: tuple[float, ...]  # among slices at one place
    shape: tuple[int, int]  # rows, columns
    position: Floats  # (3,): of the first pixel's centre
    steps: Floats  # (2, 3): to the next row, and to the next column
    coding: tuple[float, float, int, int]  # slope, intercept, bits, and 1 if signed
    placed: bool  # False if only the first frame's position is stated


@contextmanager
def quietly() -> Iterator[None]:
    """pydicom warns of every tag that strays from the standard, and quotes it. The filters are the whole process's."""
    with _QUIET, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pydicom")
        yield


def read_slices(file: Path) -> list[Slice]:
    """Those of one file: none for a scout, a screen shot or a report."""
    pydicom = library("pydicom", file, "DICOM")
    check_file(file, MAX_SCAN_BYTES, ScanError)
    with naming_damage(file), file.open("rb") as stream:
        if DEFLATED in stream.read(1024):
            raise ScanError(f"{file}: deflated DICOM is not read; export the series uncompressed, or as JPEG")
        stream.seek(0)
        dataset = pydicom.dcmread(stream, DEFERRED_BYTES, force=True, specific_tags=TAGS)
        if not has_dicom_mark(file):  # from before the standard had a file header
            dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
        kind = dataset.SOPClassUID.name if "SOPClassUID" in dataset else dataset.file_meta.MediaStorageSOPClassUID.name
        is_slice = any(name in kind for name in ("CT Image", "MR Image", "X-Ray 3D"))
        if "PixelData" not in dataset and (is_slice or (kind[:1].isdigit() and "SeriesInstanceUID" not in dataset)):
            raise EOFError("it ends before its pixels")
        if "PixelData" not in dataset or dataset.get("SamplesPerPixel") == 3 or "LOCALIZER" in _kinds(dataset):
            return []
        frames = int(dataset.get("NumberOfFrames") or 1)
        if frames > MAX_SLICES:
            raise ScanError(f"{file}: it claims {frames:,} slices, and the limit is {MAX_SLICES:,}")
        slices = [_slice(file, dataset, frame) for frame in range(frames)]
    if is_slice and None in slices:
        raise ScanError(f"{file}: it does not state the position, direction and pixel size of its slice")
    return [one for one in slices if one]


def _kinds(dataset: Any) -> Any:
    return dataset.get("ImageType") or ()


def _slice(file: Path, dataset: Any, frame: int) -> Slice | None:
    own = dataset.get("PerFrameFunctionalGroupsSequence")
    groups = [*([own[frame]] if own else []), *(dataset.get("SharedFunctionalGroupsSequence") or ())]

    def value(sequence: str, tag: str, default: Any = None) -> Any:
        """An enhanced file has it for the frame or for all frames, and a classic one at its top."""
        holders = [*(item for group in groups for item in group.get(sequence) or ()), dataset]
        return next((found for holder in holders if (found := holder.get(tag)) not in (None, "")), default)

    position = value("PlanePositionSequence", "ImagePositionPatient")
    directions = value("PlaneOrientationSequence", "ImageOrientationPatient")
    spacing = value("PixelMeasuresSequence", "PixelSpacing")
    if position is None or directions is None or spacing is None:
        return None
    along_row, along_column = np.array(directions, float).reshape(2, 3)
    position, steps = (
        np.array(position, float).reshape(3),
        np.array(spacing, float)[:, None] * [along_column, along_row],
    )
    if not (np.abs(position).max() < 1e6 and 0 < np.linalg.norm(np.cross(*steps)) < 1e6):
        raise ScanError(f"{file}: is cut or damaged: its position, direction or pixel size is impossible")
    placed = frame == 0 or any("PlanePositionSequence" in group for group in groups[: bool(own)])
    if not placed:  # as some cone-beam scanners write it
        apart = value("PixelMeasuresSequence", "SpacingBetweenSlices") or value(
            "PixelMeasuresSequence", "SliceThickness"
        )
        position = position + frame * float(apart) * np.cross(along_row, along_column)
    slope = float(value("PixelValueTransformationSequence", "RescaleSlope", 1)) or 1.0
    intercept = float(value("PixelValueTransformationSequence", "RescaleIntercept", 0))
    coding = slope, intercept, int(dataset.BitsAllocated), int(dataset.PixelRepresentation)
    order = (*np.ravel(dataset.get("EchoNumbers") or 0)[:1], int(dataset.get("InstanceNumber") or 0), frame)
    shape = int(dataset.Rows), int(dataset.Columns)
    return Slice(
        file, dataset, frame, str(dataset.get("SeriesInstanceUID")), order, shape, position, steps, coding, placed
    )


def pixels_of(slices: Sequence[Slice]) -> np.ndarray:
    """(slices, rows, columns). Stored values will do, unless they are rescaled in different ways."""
    rows_of: dict[Path, dict[int, int]] = defaultdict(dict)
    for row, one in enumerate(slices):
        rows_of[one.file][one.frame] = row
    as_stored, voxels = len({one.coding for one in slices}) == 1 and slices[0].coding[0] > 0, np.empty(0)
    for file, rows in rows_of.items():
        dataset = slices[next(iter(rows.values()))].dataset
        with naming_damage(file):
            for frame, pixels in zip(range(max(rows) + 1), _frames(dataset, file), strict=False):
                if voxels.size == 0:
                    voxels = np.empty((len(slices), *slices[0].shape), pixels.dtype if as_stored else np.float32)
                if (row := rows.pop(frame, -1)) >= 0:
                    slope, intercept = slices[row].coding[:2]
                    voxels[row] = pixels if as_stored else pixels * slope + intercept
            if rows:
                raise EOFError("it ends before its last slice")
        del dataset.PixelData
    return voxels


def _frames(dataset: Any, file: Path) -> Iterator[np.ndarray]:
    from pydicom.encaps import generate_frames
    from pydicom.pixels.utils import iter_pixels, pixel_dtype

    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax not in CODEC_OF:
        if syntax.is_compressed and syntax.name != "RLE Lossless":
            raise ScanError(f"{file}: its kind of compression is not read; export the series uncompressed")
        yield from iter_pixels(dataset)
        return
    if find_spec("imagecodecs") is None:
        raise ScanError(missing("imagecodecs", file, "compressed DICOM"))
    shape, dtype = (dataset.Rows, dataset.Columns), pixel_dtype(dataset)
    spare = dataset.BitsAllocated - dataset.BitsStored
    for packed in generate_frames(dataset.PixelData, number_of_frames=int(dataset.get("NumberOfFrames") or 1)):
        pixels = _DECODER.ask((CODEC_OF[syntax], packed, shape[0] * shape[1] * dtype.itemsize), len(packed))
        if not isinstance(pixels, np.ndarray) or pixels.shape != shape:
            raise EOFError("its compressed pixels cannot be decoded")
        yield pixels.astype(dtype) << spare >> spare  # JPEG knows no sign, which is the highest stored bit
