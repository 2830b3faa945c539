"""Simulated scans as files."""

from pathlib import Path

import numpy as np

from fastlm.formats import write_landmarks, write_scan
from fastlm.model import load_model
from fastlm.simulation.colour import paint
from fastlm.simulation.drawing import simulate


def files_of(folder: Path, seed: int) -> tuple[Path, Path]:
    """Where a seed's scan and its true landmarks go."""
    return folder / "scans" / f"face{seed:05}.ply", folder / "labels" / f"face{seed:05}.csv"


def write_simulated(settings: tuple[Path, float | None, str | None], seed: int) -> None:
    """Write one scan in colour, given (the folder, the resolution, the occlusion)."""
    folder, resolution, occlusion = settings
    simulated = simulate(load_model(), seed, resolution=resolution, occlusion=occlusion)
    scan, labels = files_of(folder, seed)
    write_scan(paint(simulated, np.random.default_rng([seed, 1])).scan, scan)
    write_landmarks(simulated.landmarks, labels)
