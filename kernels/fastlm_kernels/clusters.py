"""A mesh coarsened into small connected clusters of vertices, each summed up by its moments."""

import math

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import kernel
from fastlm_kernels.vector import area_normal, dot, minus, row_of

# Columns of the moments: the area, the centroid (3), the vector area (3) and the covariance (xx, yy, zz, xy, xz, yz).
AREA, CENTRE, NORMAL, SPREAD, COLUMNS = 0, 1, 4, 7, 13


@kernel
def grow_clusters(vertices: Floats, starts: Ints, fans: Ints, radius: float) -> tuple[Ints, Ints, Ints, Ints]:
    """Return (member_starts, members, link_starts, links): each cluster's vertices, and the clusters next to it.

    A cluster holds the free vertices that edges connect to its first one within radius. Unused vertices join none.
    """
    count = len(vertices)
    labels = np.full(count, -1, np.int32)
    member_starts, members = np.zeros(count + 1, np.int32), np.empty(count, np.int32)
    clusters, tail = 0, 0
    for seed in range(count):
        if labels[seed] >= 0 or starts[seed] == starts[seed + 1]:
            continue
        head = tail
        labels[seed], members[tail] = clusters, seed
        tail += 1
        while head < tail:
            for row in range(starts[members[head]], starts[members[head] + 1]):
                for k in range(2):
                    other = fans[row, k]
                    gap = minus(row_of(vertices, other), row_of(vertices, seed))
                    if (labels[other] < 0) & (dot(gap, gap) < radius * radius):
                        labels[other], members[tail] = clusters, other
                        tail += 1
            head += 1
        clusters += 1
        member_starts[clusters] = tail
    link_starts, links = np.zeros(clusters + 1, np.int32), np.empty(2 * len(fans) + 1, np.int32)
    seen = np.full(clusters, -1, np.int32)
    tail = 0
    for c in range(clusters):
        seen[c] = c
        for m in range(member_starts[c], member_starts[c + 1]):
            for row in range(starts[members[m]], starts[members[m] + 1]):
                for k in range(2):
                    other = labels[fans[row, k]]
                    links[tail] = other
                    tail += seen[other] != c
                    seen[other] = c
        link_starts[c + 1] = tail
    return member_starts[: clusters + 1], members, link_starts, links


@kernel
def cluster_moments(vertices: Floats, triangles: Ints, signs: Ints, member_starts: Ints, members: Ints) -> Floats:
    """(C, COLUMNS). signs (T,) is -1 for a triangle that is wound the wrong way."""
    shares = np.zeros((len(vertices), 4))
    for t in range(len(triangles)):
        v, a, b = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        normal = area_normal(vertices, v, a, b)
        area = math.sqrt(dot(normal, normal))
        for corner in (v, a, b):
            for k in range(3):
                shares[corner, k] += signs[t] * normal[k]
            shares[corner, 3] += area
    moments = np.zeros((len(member_starts) - 1, COLUMNS))
    for c in range(len(moments)):
        size = member_starts[c + 1] - member_starts[c]
        for m in range(member_starts[c], member_starts[c + 1]):
            moments[c, AREA] += shares[members[m], 3] / 6
            for k in range(3):
                moments[c, CENTRE + k] += vertices[members[m], k] / size
                moments[c, NORMAL + k] += shares[members[m], k] / 6
        for m in range(member_starts[c], member_starts[c + 1]):
            x = vertices[members[m], 0] - moments[c, CENTRE]
            y = vertices[members[m], 1] - moments[c, CENTRE + 1]
            z = vertices[members[m], 2] - moments[c, CENTRE + 2]
            for k, product in enumerate((x * x, y * y, z * z, x * y, x * z, y * z)):
                moments[c, SPREAD + k] += product / size
    return moments
