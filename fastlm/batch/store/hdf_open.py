"""Opening an HDF5 file for reading, on any system and file system."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import h5py

from fastlm.core.sharing import shared_opener


@contextmanager
def open_hdf(path: Path, **options: Any) -> Iterator[h5py.File]:
    """The file, which may be replaced while it is open. BlockingIOError if another program is writing to it."""
    with ExitStack() as stack:
        if sys.platform == "win32":  # HDF5's own way of opening would keep every writer out
            file = h5py.File(stack.enter_context(open(path, "rb", opener=shared_opener)), "r", **options)
        else:
            try:
                file = h5py.File(path, "r", **options)
            except BlockingIOError:
                raise
            except OSError:
                # File systems refuse HDF5's lock with many codes. We never change a file in place, so need none.
                file = h5py.File(path, "r", locking=False, **options)
        with file:
            yield file
