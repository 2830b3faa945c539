"""A scanner: cameras that each see part of a scene, imperfectly, and whose range maps are merged into one mesh."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter

from fastlm.geometry.mesh import Mesh
from fastlm.geometry.range_map import draw
from fastlm.geometry.transforms import compose, move
from fastlm.geometry.view import View
from fastlm.simulation.solids import lumps
from fastlm_kernels.arrays import Floats
from fastlm_kernels.close_crevices import close_crevices
from fastlm_kernels.fuse_ranges import fuse_ranges
from fastlm_kernels.surface_nets import surface_nets

# Each camera's yaw and pitch, in degrees.
RIGS = {
    "single": ((0, -8),),
    "pair": ((-27, -14), (27, -14)),
    "triple": ((0, -25), (-55, -3), (55, -3)),
    "round": ((0, 12), (0, -42), (-62, -12), (62, -12), (-135, 10), (135, 10)),
}
HEAD_FIELD = ((-105, -135, -175), (105, 140, 50))
BUST_FIELD = ((-260, -330, -260), (260, 185, 70))
GUESSED = 0.06  # the trust in a patch, so low that any camera that saw the place overrules it
BACKDROP = -1000.0  # mm: the depth at which a pixel that sees nothing waits while its neighbours are filtered


@dataclass(frozen=True)
class Scanner:
    """Lengths are real mm, but the field is in the working frame, as if the operator framed each subject."""

    cameras: tuple[tuple[float, float], ...] = RIGS["triple"]
    field: tuple[tuple[float, float, float], tuple[float, float, float]] = HEAD_FIELD
    resolution: float = 1.5  # between vertices
    bridging: float = 2.0  # the radius of the smallest crevice that it can follow
    blur: float = 0.7
    noise: float = 0.1  # standard deviation along a camera's axis
    grain: float = 1.2  # the width of the noise's lumps
    steepest: float = 76.0  # degrees from a camera's axis, past which it loses the surface
    patching: float = 22.0  # the deepest step that its software spans where no camera saw the surface
    holes: int = 0
    spikes: int = 0
    crop: float | None = None  # the radius, in the working frame, to which the operator trims the face
    cuts: tuple[tuple[float, float, float, float], ...] = ()  # planes (x, y, z, d): the scan ends where the dot is d
    modelled: bool = False  # the head's own mesh is kept, eyeballs and teeth included, as in a cleaned-up scan


@dataclass(frozen=True, eq=False)
class Shot:
    """What one camera measured."""

    view: View
    scene: Floats  # the exact range map
    depth: Floats  # the measured one
    facing: Floats  # the cosine of the viewing angle
    robust_weights: Floats  # the cosine again, or GUESSED where the depth is a patch


def random_scanner(rng: np.random.Generator, *, hard: bool = False, bust: bool = False) -> Scanner:
    """A clinic's scanner or, if `hard`, maybe also one noisy camera that sees a turned head."""
    rig = "single" if hard and rng.random() < 0.5 else rng.choice(["pair", "triple", "round"], p=[0.25, 0.55, 0.2])
    yaw = rng.uniform(-60, 60) * rng.random() ** 0.5 if rig == "single" else rng.normal(0, 7)
    pitch = rng.normal(0, 10 if hard else 6)
    return Scanner(
        cameras=tuple((a + yaw + rng.normal(0, 3), b + pitch + rng.normal(0, 3)) for a, b in RIGS[rig]),
        field=BUST_FIELD if bust else HEAD_FIELD,
        resolution=rng.uniform(2.6, 4.0)
        if bust
        else rng.choice([1.1, 1.4, 1.8, 2.3, 3.0], p=[0.2, 0.35, 0.25, 0.13, 0.07]),
        bridging=rng.uniform(0.3, 2.0) ** 2,
        blur=rng.uniform(0.4, 1.15) ** 2,
        noise=rng.uniform(0.3, 1.1) if hard and rng.random() < 0.4 else rng.uniform(0.02, 0.2),
        grain=rng.uniform(0.6, 2.5),
        steepest=rng.uniform(68, 82),
        patching=rng.uniform(4, 10) if rng.random() < (0.5 if hard else 0.15) else rng.uniform(15, 30),
        holes=rng.poisson(2 if hard else 0.3),
        spikes=rng.poisson(8 if hard else 2),
        crop=rng.uniform(78, 135) if not bust and rng.random() < 0.25 else None,
        cuts=_random_cuts(rng, hard) if not bust and rng.random() < 0.2 else (),
    )


def random_device(rng: np.random.Generator) -> Scanner:
    """A depth camera at any angle up to a profile, or the smooth, closed surface of a phone's app or a volume."""
    usual = random_scanner(rng)
    if rng.random() < 0.55:
        camera = rng.uniform(-92, 92), rng.normal(-5, 14)
        noise, blur = rng.uniform(0.3, 1.25) ** 2, rng.uniform(0.8, 2.2)
        return replace(
            usual, cameras=(camera,), noise=noise, blur=blur, patching=rng.uniform(4, 25), crop=None, cuts=()
        )
    blur, bridging = rng.uniform(1, 2.6), rng.uniform(2, 6)
    return replace(
        usual, cameras=RIGS["round"], blur=blur, bridging=bridging, noise=rng.uniform(0.05, 0.6), patching=40
    )


def _random_cuts(rng: np.random.Generator, hard: bool) -> tuple[tuple[float, float, float, float], ...]:
    """Some sides of a box around the face. A hard scan may lose a whole half."""
    sides = [(0, 1, 0, 58, 105), (0, -1, 0, 62, 110), (0, 0, -1, 55, 125), (1, 0, 0, 55, 85), (-1, 0, 0, 55, 85)]
    if hard and rng.random() < 0.4:
        sides.append((rng.choice([-1, 1]), 0, 0, 0, 30))
    return tuple((*rng.normal(side[:3], 0.08), rng.uniform(*side[3:])) for side in sides if rng.random() < 0.75)


def shoot(scene: Mesh, scanner: Scanner, size: float, gaps: Floats, rng: np.random.Generator) -> list[Shot]:
    """Each camera's range map. `size` is real mm per working mm, and gaps (n, 4) are balls that return no light."""
    pixel = 0.85 * min(scanner.resolution, 2.4) / size  # a coarser mesh is thinned, not seen by coarser cameras
    corners = np.array(np.meshgrid(*np.transpose(scanner.field))).reshape(3, -1).T
    centre = tuple(corners.mean(axis=0))
    half = np.ptp(corners, axis=0) / 2
    shape = (int(2.1 * half[1] / pixel), int(2.2 * max(half[0], half[2]) / pixel))
    shots = []
    for yaw, pitch in scanner.cameras:
        view = View(yaw, pitch, centre, shape, pixel)
        exact = draw(scene, view)
        depth, facing, robust_weights = _measure(exact, view, scanner, size, rng)
        rows, columns = np.ogrid[: shape[0], : shape[1]]
        for (column, row, level), radius in zip(move(view.matrix, gaps[:, :3]), gaps[:, 3], strict=True):
            near = (rows - row) ** 2 + (columns - column) ** 2 < (radius / pixel) ** 2
            depth[near & (np.abs(depth - level) < 3 * radius)] = np.nan
        shots.append(Shot(view, exact, depth, facing, robust_weights))
    return shots


def _measure(exact: Floats, view: View, scanner: Scanner, size: float, rng: np.random.Generator) -> tuple[Floats, ...]:
    pixel, ball = view.pixel, scanner.bridging / size
    depth = close_crevices(np.fmax(exact, np.float32(BACKDROP)), pixel**2 / (2 * ball), int(2 * ball / pixel) + 1)
    facing = _facing(depth, pixel)
    # A steep bridge hangs in the air beside an occluding edge, where a real camera finds no match.
    usable = (facing > np.cos(np.radians(scanner.steepest))) & (np.fmin(depth - exact, 2) * (1 - facing) < 0.6)
    spanned = (
        (facing > 2 * pixel / np.hypot(2 * pixel, scanner.patching))
        & (np.isfinite(exact) | (facing > 0.7))
        & (depth > BACKDROP / 2)
    )
    # Blurring across an occluding edge would drag both surfaces, so the change is dropped where it is that large.
    change = gaussian_filter(depth, scanner.blur / size / pixel, truncate=2.5) - depth
    depth += change * np.exp(-np.minimum((change / (1.5 * scanner.blur)) ** 2, 30))
    facing = _facing(depth, pixel)
    depth += np.float32(scanner.noise / size) * lumps(rng, depth.shape, scanner.grain / size / pixel)
    depth[~(usable | spanned)] = np.nan
    facing = np.maximum(facing, np.float32(0.1))
    return depth, facing, np.where(usable, facing, np.float32(GUESSED))


def _facing(depth: Floats, pixel: float) -> Floats:
    along, across = np.gradient(depth, np.float32(pixel))
    return 1 / np.sqrt(1 + along * along + across * across)


def merge(shots: list[Shot], scanner: Scanner, size: float, rng: np.random.Generator) -> Mesh:
    """One mesh of its own topology from all the cameras, wound anticlockwise as seen from outside."""
    voxel = scanner.resolution / size
    low, high = np.array(scanner.field)
    to_scene = compose(np.eye(3) * voxel, low - rng.random(3) * voxel)
    views = np.array([shot.view.matrix @ to_scene for shot in shots])
    volume = np.full(((high - low) / voxel).astype(int), np.nan, np.float32)
    maps = np.array([[shot.depth, shot.facing, shot.robust_weights] for shot in shots], np.float32)
    fuse_ranges(maps, views[:, :3].copy(), np.linalg.inv(views)[:, :3].copy(), max(2.6 * voxel, 4.0), volume)
    vertices, triangles = surface_nets(volume, int(np.count_nonzero(volume == volume)))
    return Mesh.of(move(to_scene.astype(np.float32), vertices), triangles)
