"""The closest point on the eight triangles of a packet."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats
from fastlm_kernels.jit import inline
from fastlm_kernels.lanes import WIDTH, Lanes, as_ints, counting, ints, least, where
from fastlm_kernels.packets import corner_of
from fastlm_kernels.vector import Vector, dot, minus

TINY = 1e-20


@inline
def on_triangles(point: Vector, packets: Floats, packet: Any) -> tuple[Lanes, Lanes, Lanes]:
    """(squared distance, u, v) of the point a + u ab + v ac of each lane's triangle that is closest to a point."""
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
    return dot(gap, gap), u, v


@inline
def rank_of(square: Any) -> Any:
    """A squared distance as an integer that sorts alike, with its low 32 bits free."""
    return np.int64(np.float32(square).view(np.int32)) << 32


@inline
def square_of(rank: Any) -> np.float32:
    return np.int32(rank >> 32).view(np.float32)


@inline
def nearest_in(point: Vector, packets: Floats, packet: Any, first_slot: Any) -> Any:
    """The rank of a packet's closest triangle, plus its slot. The distance's last three bits are lost."""
    key = least(as_ints(on_triangles(point, packets, packet)[0]) & (0x7FFFFFFF & -WIDTH) | ints(counting()))
    return np.int64(key & -WIDTH) << 32 | np.int64(first_slot) + (key & (WIDTH - 1))
