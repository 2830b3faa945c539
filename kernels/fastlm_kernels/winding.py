"""One winding for each connected piece of a mesh."""

import numpy as np

from fastlm_kernels.arrays import Ints
from fastlm_kernels.jit import kernel


@kernel
def winding_signs(triangles: Ints, starts: Ints, fans: Ints) -> Ints:
    """(T,): -1 for the triangles to turn over so that each piece is wound as most of it is, and 1 for the others."""
    signs = np.zeros(len(triangles), np.int8)
    queue = np.empty(len(triangles), np.int32)
    for seed in range(len(triangles)):
        if signs[seed]:
            continue
        signs[seed], queue[0] = 1, seed
        head, tail, votes = 0, 1, 0
        while head < tail:
            t = queue[head]
            head += 1
            votes += signs[t]
            v, a, b = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            for _ in range(3):
                # Search the shorter fan: a vertex with very many triangles would make this quadratic.
                forward = starts[v + 1] - starts[v] <= starts[a + 1] - starts[a]
                hub, end = (v, a) if forward else (a, v)
                for row in range(starts[hub], starts[hub + 1]):
                    other = fans[row, 2]
                    if (signs[other] == 0) & ((fans[row, 0] == end) | (fans[row, 1] == end)):
                        # Neighbours that agree run along their shared edge in opposite directions.
                        signs[other] = signs[t] if (fans[row, 1] == end) == forward else -signs[t]
                        queue[tail] = other
                        tail += 1
                v, a, b = a, b, v
        if votes < 0:
            for k in range(tail):
                signs[queue[k]] = -signs[queue[k]]
    return signs
