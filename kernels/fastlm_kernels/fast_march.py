"""Fast marching on a triangle mesh (Gilani et al., eq. 2), and farthest-point sampling on it."""

import math

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.heap import Heap, lower, new_heap, pop
from fastlm_kernels.jit import inline, kernel
from fastlm_kernels.vector import dot, minus, row_of

REOPEN_GAIN = 1e-3  # of an edge's crossing time: a smaller correction to a passed vertex is not spread
MOST_VISITS = 32  # by one source's front to one vertex; bounds the work on a mesh of slivers
BLOCK = 32  # vertices that share one entry in the search for the farthest


@inline
def _across(near: float, far: float, base: float, side: float, shared: float) -> float:
    """The distance to b of a circular front that is `near` from v and `far` from a, or inf if it misses the edge va.

    base = |va|², side = |vb|² and shared = va·vb. The plane's coordinates below are all multiplied by |va|.
    """
    source_x = 0.5 * (near * near - far * far + base)
    source_y = math.sqrt(near * near * base - source_x * source_x)  # NaN if no such circle exists
    y = math.sqrt(max(base * side - shared * shared, 0.0))
    crossing = source_x * y + shared * source_y
    distance = math.sqrt(((shared - source_x) ** 2 + (y + source_y) ** 2) / base)
    return distance if (crossing > 0) & (crossing < base * (y + source_y)) else np.inf


@kernel
def _spread(
    vertices: Floats,
    starts: Ints,
    fans: Ints,
    slowness: Floats,
    sources: Ints,
    times: Floats,
    owners: Ints,
    visits: Ints,
    heap: Heap,
) -> None:
    """Lower times, and set owners, wherever a front from sources arrives sooner. No other vertex is touched.

    The front can reach the obtuse corner of a triangle before both ends of the edge that it came through. Such a corner
    is corrected afterwards and queued again, which needs no unfolding and so no manifold edge.
    """
    keys, items, places = heap
    size = 0
    for source in sources:
        times[source], owners[source], visits[source] = 0.0, source, 0
        size = lower(keys, items, places, size, np.uint32(source), 0.0)
    front = 0.0
    while size:
        v = pop(keys, items, places, size)
        size -= 1
        visits[v] += 1
        now, owner, slow = times[v], owners[v], slowness[v]
        front = max(front, now)
        here = row_of(vertices, v)
        for row in range(np.uint32(starts[v]), np.uint32(starts[v + np.uint32(1)])):
            p, q = np.uint32(fans[row, 0]), np.uint32(fans[row, 1])
            swap = np.uint32(times[p] > times[q])
            a, b = np.uint32(fans[row, swap]), np.uint32(fans[row, swap ^ np.uint32(1)])
            to_a, to_b = minus(row_of(vertices, a), here), minus(row_of(vertices, b), here)
            base, side, shared = dot(to_a, to_a), dot(to_b, to_b), dot(to_a, to_b)
            for _ in range(2):
                if (times[b] > now) | (shared > side):
                    time = np.inf
                    # Fronts from two sources would combine into one that comes from neither.
                    if (times[a] <= front) & (owners[a] == owner):
                        squared = (0.25 * (slow + slowness[a]) + 0.5 * slowness[b]) ** 2
                        time = _across(now, times[a], base * squared, side * squared, shared * squared)
                    if time == np.inf:
                        time = now + 0.5 * (slow + slowness[b]) * math.sqrt(side)
                    if time < times[b]:
                        gain, times[b] = times[b] - time, time
                        visits[b] *= owners[b] == owner
                        owners[b] = owner
                        if visits[b] == 0 or (visits[b] < MOST_VISITS and gain**2 > side * (REOPEN_GAIN * slow) ** 2):
                            size = lower(keys, items, places, size, b, time)
                a, b, base, side = b, a, side, base


@kernel
def fast_march(vertices: Floats, starts: Ints, fans: Ints, slowness: Floats, sources: Ints) -> Floats:
    """The (N,) times at which a front from the nearest of sources arrives; inf where none does.

    starts and fans come from vertex_fans. slowness (N,) is 1 / speed.
    """
    count = len(vertices)
    times, owners, visits = np.full(count, np.inf), np.full(count, -1, np.int32), np.zeros(count, np.int32)
    _spread(vertices, starts, fans, slowness, sources, times, owners, visits, new_heap(count))
    return times


@kernel
def farthest_points(
    vertices: Floats, starts: Ints, fans: Ints, slowness: Floats, candidates: Ints, samples: Ints, given: int
) -> None:
    """Fill samples[given:], each with the one of candidates that the fronts from all earlier samples reach last.

    There must be enough candidates that are not among samples[:given].
    """
    count = len(vertices)
    times, owners, visits = np.full(count, np.inf), np.full(count, -1, np.int32), np.zeros(count, np.int32)
    heap = new_heap(count)
    _spread(vertices, starts, fans, slowness, samples[:given], times, owners, visits, heap)
    taken = np.zeros(count, np.int32)
    for k in range(given):
        taken[samples[k]] = 1
    # Times only fall, so a block's old maximum is a bound, and is brought up to date only when it comes to the top.
    blocks = (len(candidates) + BLOCK - 1) // BLOCK
    keys, items, places = new_heap(blocks)
    size = 0
    for number in range(blocks):
        size = lower(keys, items, places, size, np.uint32(number), -np.inf)
    while given < len(samples):
        bound = -keys[1]
        block = pop(keys, items, places, size)
        latest, farthest = -1.0, -1
        for k in range(int(block) * BLOCK, min((int(block) + 1) * BLOCK, len(candidates))):
            if times[candidates[k]] > latest and not taken[candidates[k]]:
                latest, farthest = times[candidates[k]], candidates[k]
        size = lower(keys, items, places, size - 1, block, -latest)
        if latest >= bound:
            samples[given], taken[farthest] = farthest, 1
            _spread(vertices, starts, fans, slowness, samples[given : given + 1], times, owners, visits, heap)
            given += 1
