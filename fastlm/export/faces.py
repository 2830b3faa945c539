"""Each scan's points as they are exported: chosen, scaled, and turned into a frame."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from fastlm.batch.choosing import some
from fastlm.batch.store import Results
from fastlm.export.frames import pose_in
from fastlm.export.notes import scale_notes, status_notes
from fastlm.export.tables import partners_in
from fastlm.measuring.inputs import template_of
from fastlm.measuring.scale import settled_scale
from fastlm_kernels.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Face:
    id: str
    points: Floats  # (P, 3)
    visibility: np.ndarray  # (P,): 0 where a point was seen
    uncertainty: Floats  # (L,)
    mm_per_unit: float
    scale_source: str


class Faces:
    """The landmarks or the `dense` points of these scans. With `hiding`, those that were not seen are missing."""

    def __init__(self, results: Results, ids: tuple[str, ...], dense: bool, hiding: bool, stated: float | None) -> None:
        self.results, self.ids, self.dense, self._hiding = results, ids, dense, hiding
        self._rows = {scan_id: row for row, scan_id in enumerate(self.ids)}
        names = ("landmarks", "visibility", "uncertainty", "mm_per_unit")
        chosen = [scan_id in self._rows for scan_id in results]
        self._columns = {name: results.column(name)[chosen] for name in names}
        self._stated, self._sources = stated, [results.scale_source(scan_id) for scan_id in self.ids]
        self._doubts: dict[str, str] = {}  # scan id -> why the stated units are not used
        if stated is not None:
            self._restate(stated)
        self._poses: Floats | None = None
        self._component: Callable[[Floats], Floats] | None = None
        self._partners: Ints | None = None
        self._left_out: dict[str, str] = {}
        self._hidden: dict[str, int] = {}  # scan id -> how many of its points are written as missing

    def _restate(self, stated: float) -> None:
        template = template_of(self.results)
        for row, scan_id in enumerate(self.ids):
            scale = settled_scale(self.results[scan_id], stated, template)
            self._columns["uncertainty"][row] *= scale.mm_per_unit / self._columns["mm_per_unit"][row]
            self._columns["mm_per_unit"][row], self._sources[row] = scale.mm_per_unit, scale.source
            if scale.doubt:
                self._doubts[scan_id] = scale.doubt

    def align(self, scaling: bool, component: str | None) -> None:
        from fastlm.cohort import align_results
        from fastlm.cohort.symmetry import symmetry_of

        aligned = align_results(self.results, self.ids, dense=self.dense, scaling=scaling, units=self._stated)
        self.ids, self._poses, self._left_out = aligned.ids, aligned.poses, aligned.left_out
        if component:
            found = symmetry_of(aligned, partners_in(self.results, self.ids, self.dense)[0])
            self._poses, self._partners, self._component = found.poses, found.partners, getattr(found, component)

    def turn(self, frame: str) -> None:
        scales = zip(self.ids, self._columns["mm_per_unit"], strict=True)
        self._poses = np.array([pose_in(frame, self.results[scan_id], scale) for scan_id, scale in scales])

    @property
    def is_moved(self) -> bool:
        """Whether the points have left their scans' own frames."""
        return self._poses is not None

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, number: int) -> Face:
        scan_id = self.ids[number]
        points, visibility, uncertainty, mm_per_unit = (c[self._rows[scan_id]] for c in self._columns.values())
        if self.dense:
            result = self.results[scan_id]
            points, visibility = result.dense, (~result.observed).view(np.uint8)
        if self._poses is not None:
            pose = self._poses[number]
            points, mm_per_unit = points @ pose[:3, :3].T + pose[:3, 3], mm_per_unit / np.linalg.norm(pose[:3, 0])
        if self._component and self._partners is not None:  # a point is then only as well seen as its twin
            points, visibility = self._component(points), np.maximum(visibility, visibility[self._partners])
        if self._hiding:
            points = np.where(visibility[:, None] == 0, points, np.nan)
            self._hidden[scan_id] = int(np.count_nonzero(visibility))
        return Face(scan_id, points, visibility, uncertainty, float(mm_per_unit), self._sources[self._rows[scan_id]])

    def notes(self) -> Iterator[str]:
        yield from status_notes(self.results, self.ids)
        for cause in dict.fromkeys(self._left_out.values()):
            yield f"Left out: {some([scan for scan, why in self._left_out.items() if why == cause])}: {cause}."
        guessed = [one for one in self.ids if self.is_moved and self._sources[self._rows[one]] != "stated"]
        yield from scale_notes({one: self._doubts[one] for one in self.ids if one in self._doubts}, guessed)
        if hidden := sum(self._hidden.values()):
            yield f"Unseen points are written as missing ({hidden:,}); --inferred gives their estimates."
        if not self.is_moved and len(np.unique(self._columns["mm_per_unit"])) > 1:
            yield "The scans differ in units, and each keeps its own; --aligned brings them to mm."
