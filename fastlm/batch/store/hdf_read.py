"""Reading the HDF5 file alone, without its journal."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from fastlm.batch.store.hdf_open import open_hdf
from fastlm.batch.store.records import Header, StoredTemplate
from fastlm.core.errors import ResultsError
from fastlm_schema import results as schema
from fastlm_schema.field import TEXT, SchemaError, check_format

HEADER_TEXTS = ("model_digest", "model_path", "method", "landmark_set", "root")
FEW_READS = 64  # of a text dataset's rows: beyond these, a caller is likely to want them all


class StoredFile:
    """A results file, checked against its schema. It keeps the chunk that it last read from each dataset."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._texts: dict[str, list[str]] = {}
        self._reads: Counter[str] = Counter()
        self._chunks: dict[str, tuple[range, np.ndarray]] = {}
        self._held = ExitStack()
        self._file = _open(path, self._held)
        try:
            with self._reading():
                check_format(self._file.attrs, schema.KIND, schema.VERSION)
                self.version = int(self._file.attrs["format_version"])
                self._datasets = self._checked_datasets()
                self.attributes = {name: str(self._file.attrs[name]) for name in schema.ATTRIBUTES}
                self.header = self._header()
        except BaseException:
            self.close()
            raise

    def texts(self, name: str) -> list[str]:
        """A whole text dataset."""
        if name not in self._texts:
            with self._reading():
                values = self._datasets[name][()].tolist()
            decoded = {value: _decoded(value) for value in set(values)}
            self._texts[name] = [decoded[value] for value in values]
        return self._texts[name]

    def text(self, name: str, row: int) -> str:
        """One row of a text dataset. A look at one scan must not cost as much as one at all."""
        if name in self._texts:
            return self._texts[name][row]
        self._reads[name] += 1
        return self.texts(name)[row] if self._reads[name] > FEW_READS else _decoded(bytes(self.row(name, row)))

    def read(self, name: str, selection: Any = ()) -> np.ndarray:
        with self._reading():
            return self._datasets[name][selection]

    def row(self, name: str, row: int) -> np.ndarray:
        """One row of a dataset. Reading its neighbours next is nearly free."""
        rows, values = self._chunks.get(name, (range(0), np.empty(0)))
        if row not in rows:
            with self._reading():
                step = len(rows) or _chunk_rows(self._datasets[name])
            rows = range(row - row % step, row - row % step + step)
            values = self.read(name, slice(rows.start, rows.stop))
            self._chunks[name] = rows, values
        return values[row - rows.start]

    def values(self, table: str, row: int) -> dict[str, Any]:
        """One row of a table, without reading the whole of any dataset."""
        cells = {name: self.row(f"{table}/{name}", row) for name in schema.GROUPS[table] if name != "id"}
        return {name: _decoded(cell) if isinstance(cell, bytes) else cell.item() for name, cell in cells.items()}

    def verify(self) -> None:
        """Read everything, so that HDF5 tests every checksum."""
        with self._reading():
            for dataset in self._datasets.values():
                step = 16 * _chunk_rows(dataset)
                for start in range(0, len(dataset), step):
                    dataset[start : start + step]

    def close(self) -> None:
        self._held.close()
        self._chunks.clear()

    def _checked_datasets(self) -> dict[str, h5py.Dataset]:
        datasets = {}
        sizes: dict[str, int] = {}
        for group, fields in schema.GROUPS.items():
            for field_name, field in fields.items():
                name = f"{group}/{field_name}"
                with suppress(KeyError):
                    datasets[name] = self._file[name]
                if name in datasets:
                    field.check(name, datasets[name], sizes)
                elif name in self._file:
                    raise SchemaError(f"the file is damaged: {name} cannot be opened")
                elif field.since > self.version:
                    default = np.bytes_(field.default.encode()) if field.dtype == TEXT else field.default
                    value = np.array(default, None if field.dtype == TEXT else field.dtype)
                    datasets[name] = np.broadcast_to(value, field.shape(sizes))
                elif name not in schema.OPTIONAL:
                    raise SchemaError(f"the file is damaged: {name} is missing")
        return datasets

    def _header(self) -> Header:
        vertices, triangles = self.read("template/vertices"), self.read("template/triangles")
        mirror = self.read("template/mirror") if "template/mirror" in self._datasets else None
        for rows in (triangles, mirror):
            # These reach kernels, which check no bounds.
            if rows is not None and rows.size and not 0 <= rows.min() <= rows.max() < len(vertices):
                raise SchemaError("the file is damaged: the template refers to points that it does not have")
        return Header(
            tuple(self.texts("landmarks/name")),
            StoredTemplate(self.attributes["template_id"], vertices, triangles, mirror),
            **{name: self.attributes[name] for name in HEADER_TEXTS},
        )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except SchemaError as error:
            raise ResultsError(f"{self.path}: {error}") from None
        # h5py reports a broken structure as any of these, by where in HDF5 it shows.
        except (OSError, RuntimeError, KeyError, ValueError, TypeError, AttributeError) as error:
            cause = f"the file is damaged: {error}" if self._file else "it has been closed"
            raise ResultsError(f"{self.path}: {cause}") from error


def _decoded(text: bytes) -> str:
    return text.decode("utf-8", "surrogateescape")


def _chunk_rows(dataset: h5py.Dataset | np.ndarray) -> int:
    return (getattr(dataset, "chunks", None) or (1,))[0]


def _open(path: Path, held: ExitStack) -> h5py.File:
    try:
        # No chunk cache: `row` has its own, and HDF5's would take megabytes for each dataset.
        return held.enter_context(open_hdf(path, rdcc_nbytes=0))
    except OSError as error:
        try:
            path.open("rb").close()
        except OSError as reason:
            raise ResultsError(f"{path}: cannot be read: {reason.strerror}") from error
        if isinstance(error, BlockingIOError | PermissionError):  # its lock, on POSIX and on Windows
            raise ResultsError(f"{path}: another program has it open for writing") from error
        cause = f"the file is damaged: {error}" if h5py.is_hdf5(path) else f"not a {schema.KIND} file"
        raise ResultsError(f"{path}: {cause}") from error
