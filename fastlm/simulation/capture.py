"""One capture: a head, dressed, in front of a scanner."""

from dataclasses import dataclass

import numpy as np

from fastlm.core.landmarks import Landmarks
from fastlm.core.scan import Scan
from fastlm.geometry.mesh import Mesh, crop, join
from fastlm.geometry.range_map import draw, sample
from fastlm.geometry.transforms import compose, move, rotation
from fastlm.simulation import clutter
from fastlm.simulation.head import Head, weathered
from fastlm.simulation.occluders import occluder
from fastlm.simulation.scanner import Scanner, Shot, merge, shoot
from fastlm.simulation.solids import blob
from fastlm_kernels.arrays import Bools, Floats, Ints

SEEN, COVERED, OUTSIDE, INVENTED = range(4)  # as in VISIBILITIES; and outside, with made-up surface in its place
SKIN_DEPTH = 2.5  # mm: a point under less than this, of hair or of a bridged crease, still counts as seen
CROP_CENTRE = np.array([0, 0, -35])


@dataclass(frozen=True, eq=False)
class Simulated:
    """A scan in mm with its exact truth, in the scanner's frame."""

    scan: Scan
    dense: Floats  # (P, 3)
    landmarks: Landmarks
    dense_visibility: Ints  # (P,): SEEN, COVERED, OUTSIDE or INVENTED
    visibility: Ints  # (L,)
    pose: Floats  # (4, 4): from the scanner's frame to the working frame

    @property
    def seen(self) -> Bools:
        """(P,): the dense points that a camera measured."""
        return self.dense_visibility == SEEN


def scan_head(
    head: Head,
    scanner: Scanner,
    rng: np.random.Generator,
    *,
    hair: bool = True,
    beard: bool = False,
    clothes: bool = True,
    occlusion: str | None = None,
) -> Simulated:
    """Scan a head. `occlusion` is one of `OCCLUDERS`."""
    hull = clutter.Hull(head)
    bare = head.mesh if scanner.modelled else weathered(head, rng).mesh
    worn = [clutter.hair(hull, rng)] if hair else []
    worn += [clutter.beard(hull, head, rng)] if beard else []
    worn += [clutter.clothes(rng)] if clothes else []
    worn += [occluder(occlusion, head, hull, rng)] if occlusion else []
    for _ in range(rng.poisson(1.0) if clothes else 0):
        place = rng.uniform(*np.array(scanner.field))
        if np.linalg.norm(place - clutter.CENTRE) > 150:
            worn.append(blob(rng, place, rng.uniform(3, 25, 3), 0.15, rows=8))
    gaps = np.column_stack(
        [head.dense[rng.integers(len(head.dense), size=scanner.holes)], rng.uniform(2, 7, scanner.holes)]
    )
    scene = join([bare, *worn])
    shots = shoot(scene, scanner, head.size, gaps, rng)
    mesh = scene if scanner.modelled else merge(shots, scanner, head.size, rng)
    for spike in rng.integers(len(mesh.vertices), size=scanner.spikes):
        mesh.vertices[spike] += shots[0].view.rotation[2] * rng.choice([-1, 1]) * rng.uniform(3, 14)

    truth = np.concatenate([head.dense, head.landmarks.points])
    visibility = _visibility(truth, bare, shots)
    triangles = mesh.triangles
    if scanner.crop or scanner.cuts:
        triangles = triangles[_kept(mesh.vertices, scanner)[triangles].all(axis=1)]
        visibility[~_kept(truth, scanner)] = OUTSIDE
    placing = compose(head.size * rotation(rng.normal(0, 0.15, 3)), rng.normal(0, 40, 3))
    mesh, truth, count = crop(mesh.vertices, triangles, placing)[0], move(placing, truth), len(head.dense)
    return Simulated(
        Scan(mesh.vertices, mesh.triangles, name="simulated scan"),
        truth[:count],
        Landmarks(head.landmarks.names, truth[count:]),
        visibility[:count],
        visibility[count:],
        np.linalg.inv(placing),
    )


def _kept(points: Floats, scanner: Scanner) -> Bools:
    planes = np.reshape(scanner.cuts, (-1, 4))
    within = np.linalg.norm((points - CROP_CENTRE) * [1.1, 0.95, 1], axis=1) < (scanner.crop or np.inf)
    return within & (points @ planes[:, :3].T < planes[:, 3]).all(axis=1)


def _visibility(points: Floats, bare: Mesh, shots: list[Shot]) -> Ints:
    """A point is covered if most of the cameras that have a line to it on the bare head find something in the way."""
    measured, blocked = np.zeros((2, len(points)))
    for shot in shots:
        skin, own = sample(draw(bare, shot.view), shot.view, points)
        in_line = skin - own < SKIN_DEPTH
        hidden = sample(shot.scene, shot.view, points)[0] - skin > SKIN_DEPTH
        blocked += in_line & hidden
        measured += in_line & ~hidden & (np.abs(sample(shot.depth, shot.view, points)[0] - own) < 2 * SKIN_DEPTH)
    return np.where(blocked > measured, COVERED, np.where(measured > 0, SEEN, OUTSIDE)).astype(np.int8)
