"""Named points."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches

import numpy as np
from numpy.typing import ArrayLike

from fastlm.core.errors import LandmarkError
from fastlm_kernels.arrays import Floats


class Landmarks(Mapping[str, Floats]):
    """A read-only mapping from name to (3,) point. A missing point is NaN."""

    def __init__(self, names: Iterable[str], points: ArrayLike) -> None:
        names = [str(name) for name in names]
        try:
            array = np.array(points, np.float64)
        except (TypeError, ValueError):
            raise LandmarkError("landmark points must be rows of three numbers") from None
        if array.size == 0:
            array = array.reshape(0, 3)
        if array.shape != (len(names), 3):
            raise LandmarkError(f"{len(names)} names need points of shape ({len(names)}, 3), not {array.shape}")
        self._rows = {name: row for row, name in enumerate(names)}
        if len(self._rows) != len(names):
            raise LandmarkError(f"the landmark {Counter(names).most_common(1)[0][0]!r} is given more than once")
        array[~np.isfinite(array).all(axis=1)] = np.nan
        array.flags.writeable = False
        self._points = array

    @property
    def names(self) -> tuple[str, ...]:
        """In the order in which they were given."""
        return tuple(self._rows)

    @property
    def points(self) -> Floats:
        """(L, 3), in the order of `names`."""
        return self._points

    def __getitem__(self, name: str) -> Floats:
        if name not in self._rows:
            raise KeyError(unknown_name(name, self._rows))
        return self._points[self._rows[name]]

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Landmarks):
            return NotImplemented
        return self.names == other.names and np.array_equal(self.points, other.points, equal_nan=True)

    def __reduce__(self) -> tuple[type, tuple[tuple[str, ...], Floats]]:
        return Landmarks, (self.names, self.points)

    def __repr__(self) -> str:
        return f"<Landmarks: {' '.join(self._rows)}>"


def unknown_name(name: object, known: Iterable[str]) -> str:
    """The message for a landmark name that is not among the known ones."""
    near = get_close_matches(str(name), list(known), n=4, cutoff=0.5)
    return f"no landmark is named {name!r}" + (f"; near matches: {', '.join(near)}" if near else "")
