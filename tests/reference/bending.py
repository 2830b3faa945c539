"""Equation 7 of Gilani et al., as written."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import xlogy


def bending_energy(source, target):
    m = len(source)
    distances = cdist(source, source)
    affine = np.column_stack([np.ones(m), source])
    system = np.block([[xlogy(distances**2, distances), affine], [affine.T, np.zeros((4, 4))]])
    bending_matrix = np.linalg.inv(system)[:m, :m]
    return np.trace(target.T @ bending_matrix @ target)
