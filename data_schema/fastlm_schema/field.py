"""The declaration of a stored array, and the check of an array against it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

TEXT = "text"  # the dtype of variable-length UTF-8 strings


class SchemaError(ValueError):
    """A file does not hold what its format declares."""


@dataclass(frozen=True)
class Field:
    """A stored array. A named dimension has one size throughout a file."""

    dtype: str
    dimensions: tuple[str | int, ...]
    meaning: str
    since: int = 1  # the format version that added it
    default: Any = ""  # what each of its values is in an older file

    def shape(self, sizes: Mapping[str, int]) -> tuple[int, ...]:
        """A dimension that has no size is that of a table which the file lacks, and so is empty."""
        return tuple(size if isinstance(size, int) else sizes.get(size, 0) for size in self.dimensions)

    def check(self, name: str, array: Any, sizes: dict[str, int]) -> None:
        """Check an array or an HDF5 dataset, and note in `sizes` the dimensions that it is the first to show."""
        if array.dtype.kind not in "OSU" if self.dtype == TEXT else array.dtype != np.dtype(self.dtype):
            raise SchemaError(f"{name} holds {array.dtype}, not {self.dtype}")
        if len(array.shape) != len(self.dimensions):
            raise SchemaError(f"{name} has shape {array.shape}, not {self.dimensions}")
        for dimension, size in zip(self.dimensions, array.shape, strict=True):
            expected = dimension if isinstance(dimension, int) else sizes.setdefault(dimension, size)
            if size != expected:
                raise SchemaError(f"{name} has shape {array.shape}, but {dimension} must be {expected}")


def check_format(attributes: Mapping[str, Any], kind: str, version: int) -> None:
    """Check a file's root attributes, `format` and `format_version`, against what this release reads."""
    found, found_version = attributes.get("format"), attributes.get("format_version")
    if not isinstance(found, str) or not isinstance(found_version, int | np.integer):
        raise SchemaError(f"not a {kind} file")
    if found != kind:
        raise SchemaError(f"a {found} file, not a {kind} file")
    if found_version > version:
        raise SchemaError(f"format version {found_version} is newer than this fastlm reads ({version}); upgrade fastlm")
