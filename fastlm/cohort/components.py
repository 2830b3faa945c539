"""The leading principal components of aligned faces."""

from dataclasses import dataclass

import numpy as np

from fastlm.geometry.pca import principal_axes
from fastlm_kernels.arrays import Floats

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
    """At most `count` components of deviations (n, P, 3) from the mean."""
    data = deviations.reshape(len(deviations), -1)
    vectors, spreads = principal_axes(data, min(count, len(data) - 1))
    vectors = vectors[spreads > NEGLIGIBLE * np.sqrt(sum(data.shape))]
    scores = (data @ vectors.T).astype(np.float64)
    signs = np.sign(vectors[np.arange(len(vectors)), np.abs(vectors).argmax(axis=1)])
    freedom = max(len(data) - 1, 1)
    total = np.einsum("nd,nd->n", data, data).sum(dtype=np.float64) / freedom
    vectors = (vectors * signs[:, None]).astype(np.float64).reshape(-1, *deviations.shape[1:])
    return Components(vectors, scores * signs, (scores**2).sum(axis=0) / freedom, float(total))
