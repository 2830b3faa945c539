"""Fuzz one reader with atheris: python -m tests.fuzz SUFFIX CORPUS_FOLDER CPU_SECONDS [libFuzzer's options]

Anything but a FastlmError is a finding, warnings included. atheris cannot see into compiled kernels, so for .obj first
grow the corpus with NUMBA_DISABLE_JIT=1, and then run on the same folder without it.
"""

import os
import re
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import atheris
import numpy as np

from tests.reference import device_files, landmark_files, morphometric_files, scan_files, volume_files

SCRATCH = tempfile.TemporaryDirectory()
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": SCRATCH.name}
INTERPRETED = os.environ.get("NUMBA_DISABLE_JIT") == "1"

with atheris.instrument_imports(include=["fastlm", "fastlm_kernels"] if INTERPRETED else ["fastlm"]):
    from fastlm import FastlmError, formats
    from fastlm.core.text_clouds import holds_cloud

    import_module("fastlm.formats.landmarks")
    for module in ("obj", "ply", "stl", "gltf", "off", "vrml", "xyz", "frgc", "bosphorus", "pcd"):
        import_module(f"fastlm.formats.scans.{module}")
    for module in ("nifti", "nrrd", "dicom"):
        import_module(f"fastlm.formats.volumes.{module}")


def write_seeds(folder: Path) -> None:
    """Small valid files of every format, with the images and materials that they name."""
    sheet = scan_files.sheet(3)
    for name, save in (scan_files.COLORED | scan_files.TEXTURED | scan_files.BARE | scan_files.CLOUDS).items():
        if ".vt" not in name:
            save(sheet, folder / name)
    for name, save in scan_files.GRIDS.items():
        save(sheet.vertices.reshape(3, 3, 3), sheet.image, folder / name)
    for name, (save, library) in device_files.WRITERS.items():
        if library not in ("pxr", "DracoPy"):  # which read in a process of their own
            save(scan_files.sheet(4), folder / re.sub(r"\.(asc|txt|pts)$", r"-\1.xyz", name))  # one reader has all four
    for name, text in landmark_files.FOREIGN.items():
        scan_files.write(folder / name, text)
    for name, (text, *_) in (morphometric_files.COHORTS | morphometric_files.SINGLE).items():
        scan_files.write(folder / name.lower().replace(".dta", ".nts"), text)
    np.save(folder / "rows.npy", morphometric_files.POINTS)
    np.savez(folder / "rows.npz", points=morphometric_files.POINTS, ids=["a", "b"], names=morphometric_files.NAMES)
    ball = np.linalg.norm(np.indices((9, 9, 9)) - 4, axis=0) < 3.5  # just large enough to be a head
    noise = np.random.default_rng(0).integers(1, 20, ball.shape)  # or the air would pass for padding
    voxels, affine = (200 * ball + noise).astype(np.uint8), np.diag([10.0, 10, 10, 1])
    for name in "ball.nii", "ball.nii.gz":
        volume_files.write_nifti(voxels, affine, folder / name)
    for encoding in "raw", "gzip", "ascii":
        volume_files.write_nrrd(voxels, affine, folder / f"{encoding}.nrrd", encoding=encoding)
    volume_files.write_enhanced(voxels, affine, folder / "ball.dcm")


def read(path: Path) -> None:
    if path.name.endswith(formats.LANDMARK_SUFFIXES):
        formats.read_specimens(path)
        return
    holds_cloud(path)
    scan = formats.read_scan(path.with_name("materials.obj") if path.suffix == ".mtl" else path)
    if scan.triangles is not None:
        assert 0 <= scan.triangles.min() <= scan.triangles.max() < len(scan.vertices)
        scan.color_at(np.arange(len(scan.triangles)), np.full(scan.triangles.shape, 1 / 3))


def main() -> None:
    suffix, corpus, folder = sys.argv.pop(1), Path(sys.argv[1]), Path(SCRATCH.name)
    seconds = float(sys.argv.pop(2))
    write_seeds(folder)
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in [*folder.glob(f"*{suffix}"), *folder.glob(f"*{suffix}.gz")]:
        read(seed)  # compiles before the clock starts
        (corpus / seed.name).write_bytes(seed.read_bytes())
    path = folder / ("two materials.mtl" if suffix == ".mtl" else f"fuzzed{suffix}")
    warnings.simplefilter("ignore" if INTERPRETED else "error")
    began = time.process_time()

    def try_one(data: bytes) -> None:
        if time.process_time() > began + seconds:
            print(f"No finding in {seconds:g} CPU seconds", flush=True)
            SCRATCH.cleanup()
            os._exit(0)  # atheris takes SystemExit for a finding
        path.write_bytes(data)
        with suppress(FastlmError, *([OverflowError] if INTERPRETED else [])):  # where compiled code gives infinity
            read(path)

    atheris.Setup(sys.argv, try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
