"""Volumes as other libraries write them. Each writer takes voxels, their affine to RAS, and a path."""

import imagecodecs
import nibabel
import nrrd
import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

LPS = np.diag([-1.0, -1, 1, 1])
PATIENT = {"PatientName": "Quillfeather^Example", "PatientID": "ID-7719-4402", "PatientBirthDate": "19610223"}
ENCODERS = {
    uid.JPEGLosslessSV1: lambda pixels: imagecodecs.jpeg8_encode(pixels.view("u2"), lossless=True, bitspersample=16),
    uid.JPEGLSLossless: lambda pixels: imagecodecs.jpegls_encode(pixels.view("u2")),
    uid.JPEG2000Lossless: lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="J2K"),
}


def write_nifti(voxels, affine, path, kind=nibabel.Nifti1Image):
    kind(voxels, affine).to_filename(path)
    return path


def write_nrrd(voxels, affine, path, space="left-posterior-superior", **fields):
    placed = np.diag([-1 if "left" in space else 1, -1 if "posterior" in space else 1, 1, 1]) @ affine
    header = {"space": space, "space directions": placed[:3, :3].T, "space origin": placed[:3, 3]}
    nrrd.write(str(path), voxels, header | fields, compression_level=1)
    return path


def write_series(voxels, affine, folder, syntax=uid.ExplicitVRLittleEndian, kept=None, name="IM{:04}", **tags):
    """A file for each index of the first axis, whose names and numbers are in no order."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = np.random.default_rng(0).permutation(len(voxels))
    for index in range(len(voxels)) if kept is None else kept:
        dataset = _dataset(voxels[index : index + 1], uid.CTImageStorage, syntax)
        place = _place(affine, index) | {"InstanceNumber": int(numbers[index])}
        dataset.update(place | tags)
        dataset.save_as(folder / name.format(numbers[index]), enforce_file_format=True)
    return folder


def write_enhanced(voxels, affine, path):
    def group(**sequences):
        return _holding({name: [_holding({tag: place[tag]})] for name, (place, tag) in sequences.items()})

    dataset, first = _dataset(voxels, uid.EnhancedCTImageStorage, uid.ExplicitVRLittleEndian), _place(affine, 0)
    dataset.NumberOfFrames = len(voxels)
    dataset.SharedFunctionalGroupsSequence = [
        group(
            PlaneOrientationSequence=(first, "ImageOrientationPatient"), PixelMeasuresSequence=(first, "PixelSpacing")
        )
    ]
    dataset.PerFrameFunctionalGroupsSequence = [
        group(PlanePositionSequence=(_place(affine, index), "ImagePositionPatient")) for index in range(len(voxels))
    ]
    dataset.save_as(path, enforce_file_format=True)
    return path


def _holding(tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def _place(affine, index):
    placed = LPS @ affine
    spacing = np.linalg.norm(placed[:3, 1:3], axis=0)
    numbers = {
        "ImagePositionPatient": placed[:3, 3] + index * placed[:3, 0],
        "ImageOrientationPatient": np.r_[placed[:3, 2] / spacing[1], placed[:3, 1] / spacing[0]],
        "PixelSpacing": spacing,
    }
    return {tag: [f"{value:.7f}" for value in values] for tag, values in numbers.items()}


def _dataset(frames, kind, syntax):
    frames = np.ascontiguousarray(frames, np.int16)
    dataset = _holding(PATIENT | {"SOPClassUID": kind, "SOPInstanceUID": "1.2.3.4", "SeriesInstanceUID": "1.2.3"})
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.update({"Rows": frames.shape[1], "Columns": frames.shape[2], "PhotometricInterpretation": "MONOCHROME2"})
    dataset.update({"SamplesPerPixel": 1, "BitsAllocated": 16, "BitsStored": 16, "PixelRepresentation": 1})
    packed = syntax in ENCODERS
    dataset.PixelData = encapsulate([bytes(ENCODERS[syntax](one)) for one in frames]) if packed else frames.tobytes()
    dataset["PixelData"].VR = "OB" if packed else "OW"
    return dataset
