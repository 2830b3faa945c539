"""Simulated scans as files."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from fastlm.core.writing.outputs import Outputs
from fastlm.formats.landmarks import format_landmarks
from fastlm.formats.scans.writing import MESH_WRITERS
from fastlm.formats.table import encoded
from fastlm.model import load_model
from fastlm.parallel.workers import Workers
from fastlm.simulation.colour import paint
from fastlm.simulation.drawing import simulate

Settings = tuple[float | None, str | None]  # the resolution and the occlusion


def write_simulated(folder: Path, seeds: Sequence[int], settings: Settings, workers: Workers) -> Iterator[None]:
    """Write a scan in colour and its true landmarks for each seed, and yield after each."""
    # Other settings give other scans, and a scan that may have been worked on is never replaced by another.
    outputs = Outputs(f"simulate: {settings}", folder=folder, overwrite=None)
    files = [(folder / "scans" / f"face{seed:05}.ply", folder / "labels" / f"face{seed:05}.csv") for seed in seeds]
    for seed, pair in zip(seeds, files, strict=True):
        for which, path in enumerate(pair):
            outputs.check(path, content=partial(_content, settings, seed, which))
    for pair, contents in zip(files, workers.map(_contents, seeds, settings), strict=True):
        for path, content in zip(pair, contents, strict=True):
            outputs.write(path, content)
        yield


def _content(settings: Settings, seed: int, which: int) -> bytes:
    return _contents(settings, seed)[which]


def _contents(settings: Settings, seed: int) -> tuple[bytes, bytes]:
    resolution, occlusion = settings
    simulated = simulate(load_model(), seed, resolution=resolution, occlusion=occlusion)
    scan = paint(simulated, np.random.default_rng([seed, 1])).scan
    return b"".join(MESH_WRITERS["ply"](scan)), encoded("".join(format_landmarks(simulated.landmarks, "csv", "", None)))
