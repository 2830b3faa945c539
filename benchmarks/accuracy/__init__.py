"""What the parts of the accuracy runner share. No scan here is one that the model was trained, tuned or calibrated on.

A part is a function of (bench, run) that yields tables. `run(trial, cases)` gives `trial(bench, case)` for each case,
from worker processes.
"""

import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import fastlm
from benchmarks.real_scans import DATA
from fastlm.recipe.population import Population

REPORTED = 5150  # the seed of the docs' tables for the default method


@cache
def population():
    return Population.in_folder(DATA / "populations")


@dataclass(frozen=True)
class Bench:
    model: fastlm.Model
    folder: Path  # for scratch files
    share: float  # of the usual number of scans
    seed: int
    method: str
    source: str
    ict_model: str | None

    def count(self, usual, least=2):
        return max(round(usual * self.share), least)

    def rng(self, table, number):
        return np.random.default_rng([self.seed, zlib.crc32(table.encode()), number])

    def detect(self, scan, **options):
        """None if no face is found."""
        try:
            return fastlm.detect(scan, **{"model": self.model, "method": self.method} | options)
        except fastlm.NoFaceError:
            return None


def table(name, heading, rows):
    return name, [dict(zip(heading.split(" | "), row, strict=True)) for row in rows]


def apart(a, b):
    """The distances between like points."""
    return np.linalg.norm(np.subtract(getattr(a, "points", a), getattr(b, "points", b)), axis=-1)


def mean(values):
    """None, for an empty cell, if there are none."""
    return float(np.mean(values)) if np.size(values) else None


def percent(truths):
    return mean(100 * np.asarray(truths, float))


def columns(rows):
    """An array for each column, over the trials that found a face."""
    return [np.array(column) for column in zip(*filter(None, rows), strict=True)]
