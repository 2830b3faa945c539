"""Triangles in packets of eight, one to a lane. An array of packets is (Q, 9, 8): three corners' x, y and z."""

from typing import Any

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline
from fastlm_kernels.lanes import WIDTH, load
from fastlm_kernels.vector import Vector


@inline
def pack_triangle(vertices: Floats, triangles: Ints, t: Any, packets: Floats, slot: Any) -> None:
    """Put triangle t in a lane. Slots count the lanes through all packets."""
    packet, lane = np.uint32(slot) // np.uint32(WIDTH), np.uint32(slot) % np.uint32(WIDTH)
    for corner in range(3):
        vertex = np.uint32(triangles[np.uint32(t), corner])
        for axis in range(3):
            packets[packet, 3 * corner + axis, lane] = vertices[vertex, axis]


@inline
def corner_of(packets: Floats, packet: Any, corner: Any) -> Vector:
    at = (9 * packet + 3 * corner) * WIDTH
    return load(packets, at), load(packets, at + WIDTH), load(packets, at + 2 * WIDTH)
