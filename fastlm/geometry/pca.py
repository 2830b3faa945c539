"""Principal component analysis, in time that grows in step with the number of rows."""

import numpy as np

from fastlm_kernels.arrays import Floats

EXACT = 500  # rows or columns, up to which one decomposition is quicker than iterating
SPARE = 30  # directions that are followed beyond twice those wanted, so that the wanted ones settle quickly
SETTLED = 1e-5  # the relative change of every wanted variance at which the iteration ends
NEGLIGIBLE = 1e-12  # of the largest variance: what rounding in single precision leaves


def principal_axes(rows: Floats, most: int, kept: float = 1.0, rounds: int = 30) -> tuple[Floats, Floats]:
    """(unit axes (K, D), singular values (K,)) of rows (n, D) about zero, the largest first.

    K is at most `most`, and no more than hold the share `kept` of the rows' sum of squares. A large table is first
    reduced by up to so many rounds of subspace iteration.
    """
    width, reduced = 2 * most + SPARE, rows
    if min(rows.shape) > max(width, EXACT):
        reduced = np.random.default_rng(0).standard_normal((width, rows.shape[1]), rows.dtype)
        previous = np.full(most, np.inf)
        for _ in range(rounds):
            reduced = np.linalg.qr(rows @ reduced.T)[0].T @ rows
            squares, turns = np.linalg.eigh((wide := reduced.astype(np.float64)) @ wide.T)
            reduced = (turns.T @ wide).astype(rows.dtype)  # at right angles, so that no axis swamps the next round
            if (np.abs(squares[-most:] - previous) <= SETTLED * squares[-most:]).all():
                break
            previous = squares[-most:]
    reduced, flat = reduced.astype(np.float64), len(reduced) < rows.shape[1]
    squares, turns = np.linalg.eigh(reduced @ reduced.T if flat else reduced.T @ reduced)
    squares, turns = squares[::-1][:most], turns.T[::-1][:most]
    total = np.einsum("nd,nd->n", rows, rows).sum(dtype=np.float64)
    wanted = (squares > NEGLIGIBLE * total) & (np.cumsum(squares) - squares < kept * total)
    spreads = np.sqrt(squares[wanted])
    axes = turns[wanted] @ reduced / spreads[:, None] if flat else turns[wanted]
    return axes.astype(rows.dtype), spreads.astype(rows.dtype)


def principal_modes(offsets: Floats, most: int, kept: float = 1.0, rounds: int = 3) -> Floats:
    """The axes of offsets (n, ...), in their shape, each as long as its singular value."""
    axes, spreads = principal_axes(offsets.reshape(len(offsets), -1), most, kept, rounds)
    return (axes * spreads[:, None]).reshape(-1, *offsets.shape[1:])
