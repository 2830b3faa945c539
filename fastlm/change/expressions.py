"""What a model's faces can do, arranged for tracking."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from fastlm.change.sites import Sites, sites_of
from fastlm.model import Model
from fastlm_kernels.arrays import Bools, Floats, Ints
from fastlm_kernels.normals import vertex_normals

FITTED_POINTS = 1150
LIDS = (33.0, 36.0), (17.0, 10.0)  # the left ellipse, in the face frame, whose points all show a blink
BRIDGE = (0.0, 30.0), 10.0  # its centre and radius
BOLDER = 1.7  # times the model's spread of expressions, most of whose faces were at rest
ONE_SIDED = 0.5  # the spread of a difference between the sides, over that of both together
MIDLINE = 10.0  # mm over which one side's expression gives way to the other's
MOST_MODES = 36
SLIDING = 0.05  # what a movement along the skin counts, in ranking the modes, since a scan hardly shows it
RARITY = 10.0  # mm squared, summed over the points outside the lids: what a standard deviation costs a blink
BLINKS = 2  # the last modes: both lids together, and one against the other


@dataclass(frozen=True, eq=False)
class Expressions:
    sites: Sites
    modes: Floats  # (K, 3 P), with standard normal weights
    rows: Ints  # (n,): the points that are fitted
    at_rows: Floats  # (n, 3, K)
    bridge: Ints  # the points on the bridge of the nose, which no expression moves against the skull
    blend: sparse.csr_array  # (n, S): interpolates at them
    pooling: sparse.csr_array  # (S, n): sums over the rows near each site, in which one site's rows count as one
    pooled: Floats  # (S,): that sum of ones


@lru_cache(maxsize=4)
def expressions_of(model: Model) -> Expressions:
    mean, sites = model.template.vertices.astype(np.float32), sites_of(model.template)
    lids = np.linalg.norm((np.abs(mean[:, :2]) - LIDS[0]) / LIDS[1], axis=1) < 1
    modes = BOLDER * model.shape.expressions.astype(np.float32)
    if len(modes):
        modes = _arranged(modes, mean, vertex_normals(mean, sites.triangles), lids)
    rows = np.union1d(np.linspace(0, len(mean) - 1, FITTED_POINTS).astype(int), np.flatnonzero(lids)[::2])
    owners = sites.owner[rows]
    pooling = sparse.csr_array(sites.fine[:, owners] * (1 / np.bincount(owners)[owners]).astype(np.float32))
    at_rows, flat = np.ascontiguousarray(modes[:, rows].transpose(1, 2, 0)), modes.reshape(len(modes), mean.size)
    bridge = np.flatnonzero(np.linalg.norm(mean[:, :2] - BRIDGE[0], axis=1) < BRIDGE[1])
    return Expressions(sites, flat, rows, at_rows, bridge, sites.blend[rows], pooling, pooling.sum(axis=1) + 1e-9)


def _arranged(modes: Floats, mean: Floats, normals: Floats, lids: Bools) -> Floats:
    """The blends of modes (K, P, 3) that a scan shows best, and then the one that moves the lids and little else."""
    alone = eigh(_products(modes[:, lids]), _products(modes[:, ~lids]) + RARITY * np.eye(len(modes)))[1][:, -1]
    alone = (alone / np.linalg.norm(alone)).astype(np.float32)
    blink = np.tensordot(alone, modes, 1)
    # The model learned from healthy faces, whose sides move alike. In palsy they do not.
    side, others = ONE_SIDED * np.tanh(mean[:, :1] / MIDLINE), modes - alone[:, None, None] * blink
    others = np.concatenate([others, others * side])
    shown = _products(np.einsum("kpd,pd->kp", others, normals)) + SLIDING * _products(others)
    leading = np.linalg.eigh(shown)[1][:, -MOST_MODES:].T.astype(np.float32)
    return np.concatenate([np.tensordot(leading, others, 1), [blink, blink * side]])


def _products(modes: Floats) -> Floats:
    flat = modes.reshape(len(modes), modes[0].size)
    return (flat @ flat.T).astype(np.float64)
