"""The size that a face's proportions suggest: a child's jaw and nose are small beside its eyes and brow."""

from functools import lru_cache
from itertools import product

import numpy as np

from fastlm.model import BarycentricPoints, Model
from fastlm_kernels.arrays import Floats

# Two landmarks, their distance on the mean adult face, and what each mm more adds to the logarithm of the size.
# Fitted to simulated heads from birth to 40, of which it gives the size to 5%.
GROWTH = (
    ("ex_#", "gn", 122.3, 0.0060),
    ("sci_#", "go_#", 130.6, 0.0042),
    ("prn", "sbal_#", 27.7, 0.0080),
    ("t_#", "m", 136.6, -0.0069),
    ("ls", "en_#", 65.9, 0.0066),
    ("pg", "go_#", 100.8, 0.0035),
)
USUAL_SIZE = 0.98
SUITING = (0.8, 1.45)  # a size over the suggested one. Adults keep childlike proportions oftener than the reverse.


def proportion_fault(points: Floats, model: Model, size: float) -> str:
    """Why a guessed size does not suit dense points in the working frame; or ""."""
    ends, usual, growth = _distances(model)
    starts, stops = ends.on(points).reshape(-1, 2, 3).swapaxes(0, 1)
    suggested = USUAL_SIZE * np.exp(growth @ (np.linalg.norm(starts - stops, axis=1) - usual) / 2)
    suggested = min(suggested, 1.0)  # growth ends
    if SUITING[0] <= size / suggested <= SUITING[1]:
        return ""
    return (
        f"in the guessed unit this face is {size:.2f} times an adult's size, "
        f"but its proportions suggest {suggested:.2f}; state the unit"
    )


@lru_cache(maxsize=4)
def _distances(model: Model) -> tuple[BarycentricPoints, Floats, Floats]:
    """GROWTH on both sides, as far as the model has the landmarks: a built one may be cropped."""
    marks = model.landmark_sets.get("farkas", model.landmark_set())
    rows: list[int] = []
    figures = []
    for (start, end, *numbers), side in product(GROWTH, "lr"):
        if set(pair := (start.replace("#", side), end.replace("#", side))) <= set(marks.names):
            rows += map(marks.names.index, pair)
            figures.append(numbers)
    usual, growth = np.reshape(figures, (-1, 2)).T
    return marks.take(rows), usual, growth
