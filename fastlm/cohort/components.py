"""The leading principal components of aligned faces, in time that grows in step with their number."""

from dataclasses import dataclass

import numpy as np

from fastlm_kernels.arrays import Floats

SPARE = 30  # directions that are followed beyond twice those wanted, so that the wanted ones settle quickly
SETTLED = 1e-5  # the relative change of every wanted variance at which the iteration ends
MOST_ROUNDS = 30
NEGLIGIBLE = 1e-4  # mm on a coordinate: a spread this small is rounding


@dataclass(frozen=True, eq=False)
class Components:
    vectors: Floats  # (K, P, 3): orthonormal, each with its largest entry positive
    scores: Floats  # (n, K) in mm
    variances: Floats  # (K,): of the scores, in mm²
    total: float  # the variance in all directions

    @property
    def shares(self) -> Floats:
        return self.variances / self.total


def principal_components(deviations: Floats, count: int) -> Components:
    """At most `count` components of deviations (n, P, 3) from the mean, by subspace iteration.

    It is exact in one round if the faces, or the coordinates, are no more than the directions followed.
    """
    data = deviations.reshape(len(deviations), -1)
    count, width = min(count, len(data) - 1), min(2 * count + SPARE, *data.shape)
    basis = np.linalg.qr(data @ np.random.default_rng(0).standard_normal((data.shape[1], width), data.dtype))[0]
    previous = np.full(1, np.inf)
    for _ in range(MOST_ROUNDS):
        reduced = (basis.T @ data).astype(np.float64)
        squares, turns = np.linalg.eigh(reduced @ reduced.T)
        kept = np.flatnonzero(squares > NEGLIGIBLE**2 * sum(data.shape))[::-1]
        vectors = turns[:, kept].T @ reduced / np.sqrt(squares[kept, None])
        scores = data @ vectors.T.astype(data.dtype)
        leading = squares[::-1][:count]
        if not 0 < len(kept) == width < min(data.shape) or (np.abs(leading - previous) <= SETTLED * leading).all():
            break
        basis, previous = np.linalg.qr(scores)[0], leading
    vectors, scores = vectors[:count], scores[:, :count].astype(np.float64)
    signs = np.sign(vectors[np.arange(len(vectors)), np.abs(vectors).argmax(axis=1)])
    freedom = max(len(data) - 1, 1)
    total = np.einsum("nd,nd->n", data, data).sum(dtype=np.float64) / freedom
    vectors = (vectors * signs[:, None]).reshape(-1, *deviations.shape[1:])
    return Components(vectors, scores * signs, (scores**2).sum(axis=0) / freedom, float(total))
