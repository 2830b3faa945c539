"""Surfaces with no face on them."""

from dataclasses import replace

import numpy as np

from fastlm.core.scan import Scan
from fastlm.geometry.mesh import join
from fastlm.simulation import clutter
from fastlm.simulation.capture import scan_head
from fastlm.simulation.head import Head
from fastlm.simulation.scanner import random_scanner
from fastlm.simulation.solids import blob, lumps, sheet

FACELESS = ("ball", "blob", "noise", "back of a head", "torso")


def faceless(kind: str, head: Head, rng: np.random.Generator) -> Scan:
    """One of FACELESS, in mm. Only the back of a head uses `head`."""
    if kind == "back of a head":
        cameras = tuple((180 + yaw + rng.normal(0, 6), rng.normal(0, 12)) for yaw in (-20, 20))
        scanner = replace(random_scanner(rng, bust=True), cameras=cameras)
        return scan_head(head, scanner, rng, hair=rng.random() < 0.7).scan
    if kind == "ball":
        mesh = blob(rng, 0, rng.uniform(60, 110, 3), rng.uniform(0, 0.01), 48, rng.uniform(2, 5))
    elif kind == "blob":
        parts = [blob(rng, rng.normal(0, 45, 3), rng.uniform(8, 50, 3), 0.1) for _ in range(rng.integers(6))]
        mesh = join([blob(rng, 0, rng.uniform(50, 110, 3), rng.uniform(0.03, 0.2), int(rng.integers(24, 64))), *parts])
    elif kind == "noise":
        x, y = np.mgrid[-120:120:2.5, -120:120:2.5]
        width = rng.uniform(1, 12)
        z = rng.uniform(0.5, 2.5) * width * lumps(rng, x.shape, width) - rng.uniform(0, 0.005) * (x * x + y * y / 3)
        mesh = sheet(np.stack([x, y, z], axis=-1))
    else:
        mesh = clutter.clothes(rng)
    return Scan(mesh.vertices, mesh.triangles, name=kind)
