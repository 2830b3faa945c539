"""What a comparison gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fastlm.batch.store import StoredTemplate
from fastlm.change.deformation import Deformation
from fastlm.change.pair import Pair
from fastlm.change.poses import pose_slopes
from fastlm.change.significance import LEAST_VOLUME, UNSTEADY_CHANGE
from fastlm.change.sites import WIDE, smoothed
from fastlm.change.superimposition import Superimposition
from fastlm.core.landmarks import Landmarks
from fastlm.core.reasons import Reason
from fastlm.core.result import Result
from fastlm.detection.quality.uncertainty import MANUAL_RADIUS
from fastlm.formats.files import PathLike
from fastlm.geometry.transforms import move
from fastlm.measuring.regions import region_mask, region_masks
from fastlm.measuring.table import measure
from fastlm.model import Template
from fastlm_kernels.arrays import Bools, Floats, Ints

# Standard deviations. A user reads a hundred figures of a pair, and noise should pass none of them in 19 pairs of 20.
LIMIT = 3.5
LEAST_LIMIT = 0.1  # mm: no scanner is calibrated better
POINT_NOISE = 1.6  # a single point's noise, over a site's
RADIUS_TO_INTERVAL = 1.645 / 2.5  # `measure` turns a radius that holds 9 in 10 into such an interval along one axis


@dataclass(frozen=True)
class MeasureChange:
    before: float  # NaN, as are the other numbers, where there is a reason
    after: float
    change: float
    noise: float
    unit: str
    reason: str  # why it could not be taken, or ""


@dataclass(frozen=True, eq=False)
class Workings:
    """What the figures that are worked out on demand need."""

    template: Template | StoredTemplate
    pair: Pair
    rigid: Superimposition
    deformation: Deformation
    nearest: Ints  #: (L,): each landmark's dense point
    volumes: Floats  #: (P,): the ml gained at each point of the changed area


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """How a face differs between two scans. Vectors are mm in the earlier scan's face frame."""

    before: Result
    after: Result  #: fitted together with `before`, and given in the later scan's own frame
    pose: Floats  #: (4, 4): from the later scan's frame and units to the earlier's
    movement: Landmarks  #: each landmark's vector. It is inferred where `movement_noise` is infinite.
    displacement: Floats  #: (P, 3): each dense point's
    distance: Floats  #: (P,): mm that the later surface lies outside the earlier; NaN where either is unobserved
    stable: Bools  #: (P,): the points on which the scans were superimposed
    changed: Bools  #: (P,): where they differ by more than noise, with a margin
    reasons: tuple[Reason, ...]  #: why someone should look at this pair
    _workings: Workings = field(kw_only=True)

    @property
    def status(self) -> str:
        """Either "ok" or "review"."""
        return "review" if self.reasons else "ok"

    @property
    def scale_source(self) -> str:
        """Either "stated", if both scans' scales were, or "guessed"."""
        return "stated" if self.before.scale_source == self.after.scale_source == "stated" else "guessed"

    def volume(self, region: str | None = None) -> float:
        """The ml gained less those lost, over the changed area or its part in a region. NaN if that is unseen."""
        return self.gained(region) - self.lost(region)

    def gained(self, region: str | None = None) -> float:
        """The ml by which the face has swollen, wherever it has."""
        return self._total(region, self._swollen)

    def lost(self, region: str | None = None) -> float:
        """The ml by which it has shrunk, wherever it has: a positive number."""
        return 0.0 - self._total(region, ~self._swollen)

    def seen(self, region: str | None = None) -> float:
        """The share of the face, or of a region, that both scans show as bare skin."""
        pair, mask = self._workings.pair, self._mask(region)
        return float(pair.usable @ mask / (pair.sites.areas @ mask))

    def has_region(self, region: str) -> bool:
        """Whether the template reaches it."""
        return bool(region_masks(self._workings.template)[region].any())

    def volume_noise(self, region: str | None = None) -> float:
        """The smallest volume, in ml, that can be told from noise there."""
        pair, rigid, mask = self._workings.pair, self._workings.rigid, self._mask(region)
        areas, patch = pair.usable * (mask & self.changed), 4 * np.pi * WIDE**2
        tilt = pose_slopes(pair.points, pair.normals) @ areas
        variance = rigid.noise.wide**2 * patch * max(areas.sum(), patch) + tilt @ rigid.covariance @ tilt
        return max(LIMIT * float(np.sqrt(variance)) / 1000, LEAST_VOLUME) if pair.usable @ mask else np.nan

    @cached_property
    def distance_noise(self) -> Floats:
        """(P,): the smallest distance, in mm, that can be told from noise."""
        pair, rigid = self._workings.pair, self._workings.rigid
        slopes = pose_slopes(pair.points, pair.normals).T
        variance = np.square(POINT_NOISE * rigid.noise.site) / np.maximum(rigid.quality, 1e-2)[pair.sites.owner]
        limits = np.maximum(LIMIT * np.sqrt(variance + (slopes @ rigid.covariance * slopes).sum(axis=1)), LEAST_LIMIT)
        return np.where(np.isnan(self.distance), np.nan, self._raised(limits, np.arange(len(limits))))

    @cached_property
    def movement_noise(self) -> Mapping[str, float]:
        """The smallest movement of each landmark, in mm, that can be told from noise. Infinite if it is unseen."""
        work, names = self._workings, self.movement.names
        points, sites = move(self.before.pose, self.before.landmarks.points), work.pair.sites.owner[work.nearest]
        slopes = pose_slopes(points.repeat(3, axis=0), np.tile(np.eye(3), (len(points), 1))).T.reshape(-1, 3, 6)
        posed = np.linalg.eigvalsh(slopes @ work.rigid.covariance @ slopes.swapaxes(1, 2))[:, -1]
        variance = posed + np.square(work.deformation.deviations(sites)) + work.rigid.noise.fine**2
        limits = self._raised(np.maximum(LIMIT * np.sqrt(variance), LEAST_LIMIT), work.nearest)
        limits[np.isin(names, self.after.manual)] = np.sqrt(2) * MANUAL_RADIUS
        seen = [self.before.visibility[name] == self.after.visibility[name] == "seen" for name in names]
        return dict(zip(names, np.where(seen, limits, np.inf).tolist(), strict=True))

    def measures(self, measures: PathLike | None = None) -> dict[str, MeasureChange]:
        """The standard measures, and those of a TOML file, by name."""
        limits = {name: limit if limit < np.inf else 0.0 for name, limit in self.movement_noise.items()}
        faces = {"before": self.before, "after": replace(self.after, uncertainty=limits)}
        table = measure(faces, measures, jobs=1)
        changes = {}
        for column, one in enumerate(table.measures):
            reason = table.reasons[0, column] or table.reasons[1, column]
            values = [*table.values[:, column], table.uncertainties[1, column] / RADIUS_TO_INTERVAL]
            before, after, noise = [np.nan] * 3 if reason else [float(value) for value in values]
            changes[one.name] = MeasureChange(before, after, after - before, noise, one.unit, reason)
        return changes

    def __repr__(self) -> str:
        return f"<Change {self.status}: {self.gained():.2f} ml gained, {self.lost():.2f} ml lost>"

    @cached_property
    def _swollen(self) -> Bools:
        sites = self._workings.pair.sites
        sums = sites.members @ self._workings.volumes
        return (smoothed(sites.wide, sums) + sums > 0)[sites.owner]

    def _mask(self, region: str | None) -> Bools:
        return np.ones(len(self.changed), bool) if region is None else region_mask(self._workings.template, region)

    def _total(self, region: str | None, where: Bools) -> float:
        return (
            float(self._workings.volumes @ (self._mask(region) & where & self._workings.pair.shared))
            if self.seen(region)
            else np.nan
        )

    def _raised(self, limits: Floats, rows: Ints) -> Floats:
        """Eyes, brows and the hairline differ from scan to scan by far more than skin does."""
        pair = self._workings.pair
        return np.where(pair.doubtful[pair.sites.owner[rows]], np.maximum(limits, UNSTEADY_CHANGE), limits)
