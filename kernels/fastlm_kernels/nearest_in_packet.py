"""The closest point on the eight triangles of a packet."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline
from fastlm_kernels.lanes import Lanes, bits, counting, every, least, lowest_bit, total, where
from fastlm_kernels.packets import corner_of
from fastlm_kernels.vector import Vector, dot, minus

TINY = 1e-20
Nearest = tuple[Lanes, Lanes, Lanes, Lanes]  # in each lane: a squared distance, u, v and the mark of its packet


@inline
def none_within(reach: float) -> Nearest:
    return every(reach * reach), every(0.0), every(0.0), every(-1)


@inline
def nearer(point: Vector, packets: Floats, packet: Any, mark: Any, known: Nearest) -> Nearest:
    """What is known, or the point a + u ab + v ac of the lane's triangle in this packet if that is closer."""
    a = corner_of(packets, packet, 0)
    offset, ab, ac = minus(point, a), minus(corner_of(packets, packet, 1), a), minus(corner_of(packets, packet, 2), a)
    bb, bc, cc, pb, pc = dot(ab, ab), dot(ab, ac), dot(ac, ac), dot(offset, ab), dot(offset, ac)
    on_b, on_c = min(max(pb / (bb + TINY), 0), 1), min(max(pc / (cc + TINY), 0), 1)
    far, far_length = pc - pb - bc + bb, max(bb + cc - bc - bc, TINY)
    on_far = min(max(far / far_length, 0), 1)
    # Each edge's squared distance, less the squared length of the offset.
    via_b, via_c = on_b * (on_b * bb - pb - pb), on_c * (on_c * cc - pc - pc)
    by_far = bb - pb - pb + on_far * (on_far * far_length - far - far) < min(via_b, via_c)
    determinant, u, v = bb * cc - bc * bc, cc * pb - bc * pc, bb * pc - bc * pb
    inside = (min(u, v) >= 0) & (u + v <= determinant) & (determinant > 1e-5 * bb * cc)
    u = where(inside, u / determinant, where(by_far, 1 - on_far, where(via_b <= via_c, on_b, 0)))
    v = where(inside, v / determinant, where(by_far, on_far, where(via_b <= via_c, 0, on_c)))
    gap = offset[0] - u * ab[0] - v * ac[0], offset[1] - u * ab[1] - v * ac[1], offset[2] - u * ab[2] - v * ac[2]
    closer = dot(gap, gap) < known[0]
    return (
        where(closer, dot(gap, gap), known[0]),
        where(closer, u, known[1]),
        where(closer, v, known[2]),
        where(closer, mark, known[3]),
    )


@inline
def nearest_of(known: Nearest) -> tuple[Any, Any, Any, Any]:
    """The mark, or -1; the lane; and u and v."""
    lane = np.int64(lowest_bit(bits(known[0] == least(known[0]))))
    its = counting() == lane
    return total(where(its, known[3], 0)), lane, total(where(its, known[1], 0)), total(where(its, known[2], 0))
