"""CT and MRI made from a face's mesh, with what real ones have besides the skin."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from fastlm import Landmarks, load_model
from fastlm.geometry.mesh import Mesh
from fastlm.geometry.range_map import draw
from fastlm.geometry.transforms import compose, move
from fastlm.geometry.view import View

LOW, HIGH = np.array([-104.0, -115, -200]), np.array([104.0, 145, 10])  # mm, in the face frame
MIDDLE, RADII = np.array([0.0, 15, -85]), np.array([100.0, 125, 108])  # of the ellipsoid that closes the head
TO_RAS = np.array([[-1.0, 0, 0, 0], [0, 0, 1, 90], [0, 1, 0, -20], [0, 0, 0, 1]])  # from the face frame


@dataclass(frozen=True)
class Head:
    """On a grid in the face frame, whose origin is the nose's tip."""

    filled: np.ndarray  # the share of each voxel that the head fills
    step: float
    drilled: bool = True  # whether nostrils lead into the airway. They cut through skin that the mesh has.

    @staticmethod
    def carved(vertices, triangles, step):
        """Whatever none of five cameras sees to be empty, behind a mesh in the face frame."""
        mesh = Mesh.of(vertices, triangles)
        x, y, z = axes = _axes(step)
        inside = (1 - np.sqrt(sum(((a - m) / r) ** 2 for a, m, r in zip(axes, MIDDLE, RADII, strict=True)))) * 100
        filled = np.clip(0.5 + inside / step, 0, 1).astype(np.float32)
        for yaw, pitch in (0, 0), (50, 0), (-50, 0), (0, -40), (0, 30):
            view = View(yaw, pitch, (0, 15, -60), (int(1000 / step),) * 2, step / 3)
            depth = draw(mesh, view)
            slope = np.sqrt(1 + sum(np.minimum(np.nan_to_num(g) ** 2, 16) for g in np.gradient(depth, view.pixel)))
            seen = np.isfinite(depth)
            # The front camera also empties what lies beside the face's outline.
            depth[~seen] = np.where(ndimage.binary_fill_holes(seen), -25, -999)[~seen] if yaw == pitch == 0 else 999
            column, row, near = (
                sum(
                    (np.float32(weight) * axis for weight, axis in zip(line, (x, y, z), strict=False) if weight),
                    line[3],
                )
                for line in view.matrix[:3].round(12).astype(np.float32)
            )
            at = tuple(np.clip(np.rint(index), 0, len(depth) - 1).astype(int) for index in (row, column))
            share = 0.5 + (depth[at] - near) / (step * slope[at]).astype(np.float32)
            share = np.where(depth[at] < 0, np.maximum(share, z < -110), share) if yaw or pitch else share
            np.minimum(filled, np.clip(share, 0, 1), out=filled)
        return Head(filled, step)

    def layers(self):
        """(skull, cavities): shares of each voxel. The airway runs from below the nose to the foot of the neck."""
        x, y, z = _axes(self.step)
        every = max(round(2 / self.step), 1)
        depth = ndimage.distance_transform_edt(np.pad(self.filled[::every, ::every, ::every] > 0.5, 1))[1:, 1:, 1:]
        skull = (depth * every * self.step > 7) & (depth * every * self.step < 14)
        skull = skull[np.ix_(*(np.arange(size) // every for size in self.filled.shape))] & (y > 25)
        nose = ((np.abs(x) - 7) ** 2 + (y + 4) ** 2 < 9) & (z < -18) & (z > -90)
        nostrils = ((np.abs(x) - 7) ** 2 + (z + 19) ** 2 < 9) & (y < -4) & (y > -12)
        throat = (x**2 + (z + 90) ** 2 < 13**2) & (y < 5)
        sinuses = (np.abs(x) - 22) ** 2 + (y - 5) ** 2 + (z + 60) ** 2 < 15**2
        return skull, nose | (nostrils & self.drilled) | throat | sinuses

    def ct(self, touching=False):
        """Hounsfield units above air's, with a foam pillow in a plastic cradle."""
        (skull, cavities), (x, y, z) = self.layers(), _axes(self.step)
        values = self.filled * np.where(cavities, 0, np.where(skull, 2100, 1040)).astype(np.float32)
        around = np.hypot(x, z - MIDDLE[2] - 6 * touching) + 0 * y
        behind = (z < -130) & (self.filled == 0)
        values[behind & (around < 112)] = 90
        values[behind & (around > 111) & (around < 115)] = 1100
        return values

    def mri(self, nose=0.3):
        """From 0 to about 1: a dark skull, a coil that favours one side and the top, and a faint nose."""
        (skull, cavities), (x, y, z) = self.layers(), _axes(self.step)
        coil = np.exp(x / 250 + y / 300) * (1 - (1 - nose) * np.exp(-(x**2 + y**2 + z**2) / (2 * 22**2)))
        return self.filled * np.where(cavities, 0, np.where(skull, 0.05, 1)).astype(np.float32) * coil

    def sampled(self, values, spacing, shape=None, turn=(0, 0, 0), order=(0, 1, 2), signs=(1, 1, 1), middle=MIDDLE):
        """(voxels, their affine to RAS). Each is a mean over its own size. `turn` is in degrees."""
        spacing = np.broadcast_to(spacing, 3)
        directions = Rotation.from_rotvec(turn, degrees=True).as_matrix()[:, list(order)] * signs
        shape = np.ceil(np.array([215, 270, 235])[list(order)] / spacing).astype(int) if shape is None else shape
        to_face = compose(directions * spacing, middle - directions * spacing @ (np.array(shape) - 1) / 2)
        blur = np.sqrt(np.maximum(directions**2 @ spacing**2 / self.step**2 - 1, 0) / 12)
        to_grid = compose(np.eye(3) / self.step, -LOW / self.step) @ to_face
        values = ndimage.gaussian_filter(values, blur * (blur > 0.25), truncate=2)
        return ndimage.affine_transform(values, to_grid, output_shape=tuple(shape), order=1), TO_RAS @ to_face


def as_ct(voxels, rng, noise=15):
    return (voxels - 1000 + noise * rng.standard_normal(voxels.shape, np.float32)).astype(np.int16)


def as_mri(voxels, rng, noise=0.04, ghost=0.05):
    """With Rician noise, and a ghost half the field of view away."""
    voxels = voxels + np.float32(ghost) * np.roll(voxels, voxels.shape[1] // 2, axis=1)
    real, imaginary = (np.float32(noise) * rng.standard_normal(voxels.shape, np.float32) for _ in range(2))
    return (600 * np.hypot(voxels + real, imaginary)).astype(np.int16)


def in_ras(points):
    return move(TO_RAS, points)


def _axes(step):
    return np.ix_(*(np.arange(low, high, step, dtype=np.float32) for low, high in zip(LOW, HIGH, strict=True)))


@cache
def mean_head():
    """The shipped model's mean face as a head, and its true landmarks in RAS."""
    model = load_model()
    points = model.landmark_set(None).on(model.template.vertices)
    head = Head.carved(model.template.vertices, model.template.triangles, 1.5)
    return head, Landmarks(model.landmark_set(None).names, in_ras(points))


@cache
def coarse_ct():
    """A small CT of the mean head, oblique, in a left-handed order of voxels."""
    head = mean_head()[0]
    voxels, affine = head.sampled(head.ct(), (3.5, 2.5, 3), turn=(10, -5, 8), order=(1, 2, 0), signs=(-1, 1, 1))
    return as_ct(voxels, np.random.default_rng(0)), affine
