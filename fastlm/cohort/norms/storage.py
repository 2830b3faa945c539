"""Norms in a file."""

from pathlib import Path

import h5py
import numpy as np

from fastlm.batch.store.hdf_open import open_hdf
from fastlm.cohort.norms.curves import SPLINES, STEPS
from fastlm.cohort.norms.faces import FaceNorms
from fastlm.cohort.norms.norms import Norms
from fastlm.cohort.norms.published import PublishedNorms
from fastlm.core.errors import ArgumentError
from fastlm.core.writing.atomic import replacing
from fastlm.formats.files import PathLike, check_file
from fastlm.formats.table import encoded
from fastlm.measuring.facial_norms import read_facial_norms
from fastlm_schema import norms as schema
from fastlm_schema.field import TEXT, SchemaError, check_format

LARGEST_FILE = 2**28  # bytes: three times what the largest template needs


def save_norms(norms: Norms, path: PathLike) -> None:
    """Write them as HDF5, replacing any file of that name."""
    arrays = {name: getattr(norms, name) for name in schema.MEASURES} | vars(norms.face)
    # Through a Python file, so that a full disk is a plain OSError.
    with replacing(path) as temporary, temporary.open("wb+") as stream, h5py.File(stream, "w") as file:
        file.attrs.update(format=schema.FORMAT, format_version=schema.VERSION)
        file.attrs.update({name: encoded(getattr(norms, name)).decode() for name in schema.ATTRIBUTES})
        for name, field in (schema.MEASURES | schema.FACE).items():
            dtype = h5py.string_dtype() if field.dtype == TEXT else field.dtype
            dataset = file.create_dataset(name, data=arrays[name], dtype=dtype, fletcher32=field.dtype != TEXT)
            dataset.attrs["meaning"] = field.meaning


def load_norms(path: PathLike) -> Norms | PublishedNorms:
    """Read a file of `fastlm norms`, or the summary table of the 3D Facial Norms."""
    path = Path(path)
    check_file(path, LARGEST_FILE, ArgumentError)
    try:
        if not h5py.is_hdf5(path):
            return PublishedNorms(read_facial_norms(path))
        with open_hdf(path) as file:
            check_format(file.attrs, schema.FORMAT, schema.VERSION)
            sizes = {"step": STEPS, "spline": SPLINES, "term": 2 * SPLINES}
            for name, field in (schema.MEASURES | schema.FACE).items():
                field.check(name, file[name], sizes)
            face = FaceNorms(**{name: file[name][()] for name in schema.FACE})
            sexes, definitions = (tuple(file[name].asstr()[()]) for name in ("sexes", "definitions"))
            # The triangles reach a kernel, which checks no bounds.
            if len(sexes) > 2 or not 0 <= face.triangles.min() <= face.triangles.max() < len(face.mean):
                raise ValueError("its arrays do not fit each other")
            texts = {name: str(file.attrs[name]) for name in schema.ATTRIBUTES}
            curves = np.array(file["curves"], float)
            return Norms(
                texts["reference"], sexes, definitions, curves, face, texts["template_id"], texts["model_digest"]
            )
    except SchemaError as error:
        raise ArgumentError(f"{path}: {error}") from None
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise ArgumentError(f"{path}: cannot be read as norms: {error}") from None
