"""Writing the HDF5 file. It is written once, whole, and never changed: HDF5 does not survive a kill."""

import json
import math
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5d, h5p, h5s, h5t

from fastlm.batch.store.hdf_read import HEADER_TEXTS
from fastlm.batch.store.records import Header
from fastlm.batch.store.rows import array_dtype
from fastlm.batch.store.work import POINT, Work
from fastlm.core.version import __version__
from fastlm_schema import results as schema
from fastlm_schema.field import TEXT

CHUNK_BYTES = 1 << 16  # small, so that reading one scan reads little else
BLOCK_ROWS = 128  # scans gathered in memory at a time: about 12 MB
HDF5_FORMAT = ("v110", "v110")  # the oldest in which all of HDF5's own structures carry checksums
COMPRESSED = "bS"  # the dtype kinds that shrink enough to repay the time: flags and padded text


def write_file(
    path: Path,
    header: Header,
    ids: Mapping[str, Sequence[str]],
    text: Callable[[str, str], str],
    arrays: Callable[[str], Mapping[str, Any]],
    work: Mapping[str, Work],
    superseded: Iterable[Mapping[str, Any]],
) -> None:
    """`ids` lists the rows of `scans` and `failures`; `text` and `arrays` give an id's values."""
    # Through a Python file, so that a full disk is a plain OSError.
    with path.open("wb+") as stream, h5py.File(stream, "w", libver=HDF5_FORMAT, rdcc_nbytes=0) as file:
        _write_header(file, header)
        for group, rows in ids.items():
            for name, field in schema.GROUPS[group].items():
                if field.dtype == TEXT:
                    _write(file, group, name, [text(scan_id, name) for scan_id in rows])
        _write_work(file, work)
        _write_table(file, "superseded", [*superseded])
        _write_scans(file, array_dtype(header), ids["scans"], arrays)


def _write_header(file: h5py.File, header: Header) -> None:
    texts = {name: getattr(header, name) for name in HEADER_TEXTS}
    file.attrs.update(
        {name: value.encode("utf-8", "backslashreplace").decode() for name, value in texts.items()},
        format=schema.KIND,
        format_version=schema.VERSION,
        fastlm_version=__version__,
        template_id=header.template.id,
        revision=secrets.token_hex(8),
    )
    _write(file, "landmarks", "name", header.landmark_names)
    for name in schema.TEMPLATE:
        if (values := getattr(header.template, name)) is not None:
            _write(file, "template", name, values)


def _write_work(file: h5py.File, work: Mapping[str, Work]) -> None:
    acts = [{"id": scan_id, **asdict(act)} for scan_id in sorted(work) for act in work[scan_id].acts]
    _write_table(file, "work", acts)
    points = {(act["id"], act["name"]): act for act in acts if act["kind"] == POINT}
    rows = [act | {"landmark": act["name"], "point": json.loads(act["value"])} for act in points.values()]
    _write_table(file, "corrections", rows)


def _write_table(file: h5py.File, group: str, rows: Sequence[Mapping[str, Any]]) -> None:
    for name, field in schema.GROUPS[group].items():
        values = [row.get(name, field.default) for row in rows]
        _write(file, group, name, values if field.dtype == TEXT else np.reshape(values, (-1, *field.shape({})[1:])))


def _write_scans(
    file: h5py.File, dtype: np.dtype, ids: Sequence[str], arrays: Callable[[str], Mapping[str, Any]]
) -> None:
    blocks = {name: np.empty(min(BLOCK_ROWS, len(ids)), dtype[name]) for name in dtype.names or ()}
    datasets = {
        name: _create(file, "scans", name, (len(ids), *block.shape[1:]), block.dtype) for name, block in blocks.items()
    }
    for start in range(0, len(ids), BLOCK_ROWS):
        block_ids = ids[start : start + BLOCK_ROWS]
        for row, scan_id in enumerate(block_ids):
            values = arrays(scan_id)
            for name, block in blocks.items():
                block[row] = values[name]
        for name, block in blocks.items():
            _put(datasets[name], start, block[: len(block_ids)])


def _write(file: h5py.File, group: str, name: str, values: Any) -> None:
    dtype = schema.GROUPS[group][name].dtype
    if dtype == TEXT:
        # Fixed-length, since HDF5 keeps variable-length strings in a heap that no checksum covers.
        encoded = [value.encode("utf-8", "surrogateescape") for value in values]
        array = np.array(encoded, h5py.string_dtype("utf-8", max(map(len, encoded), default=0) + 1))
    else:
        array = np.asarray(values, dtype)
    _put(_create(file, group, name, array.shape, array.dtype), 0, array)


def _create(file: h5py.File, group: str, name: str, shape: tuple[int, ...], dtype: np.dtype) -> Any:
    """By h5py's low level: its high one would be a twentieth of a whole run on one scan."""
    layout, links = h5p.create(h5p.DATASET_CREATE), h5p.create(h5p.LINK_CREATE)
    layout.set_obj_track_times(False)
    links.set_create_intermediate_group(True)
    if math.prod(shape):
        # A power of two, so that no chunk straddles two blocks.
        rows = 2 ** int(math.log2(max(1, CHUNK_BYTES // (math.prod(shape[1:]) * dtype.itemsize))))
        layout.set_chunk((min(rows, shape[0]), *shape[1:]))
        if dtype.kind in COMPRESSED:
            layout.set_deflate(1)
        layout.set_fletcher32()
    kind, path = h5t.py_create(dtype, logical=True), f"{group}/{name}".encode()
    dataset = h5d.create(file.id, path, kind, h5s.create_simple(shape), dcpl=layout, lcpl=links)
    meaning = np.array(schema.GROUPS[group][name].meaning.encode())
    h5a.create(dataset, b"meaning", h5t.py_create(meaning.dtype), h5s.create(h5s.SCALAR)).write(meaning)
    return dataset


def _put(dataset: Any, start: int, rows: np.ndarray) -> None:
    if rows.size:
        place = dataset.get_space()
        place.select_hyperslab((start,) + (0,) * (rows.ndim - 1), rows.shape)
        dataset.write(h5s.create_simple(rows.shape), place, np.ascontiguousarray(rows))
