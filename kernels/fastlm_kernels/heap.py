"""A binary min-heap whose entries can be lowered in place.

keys and items are the heap, from position 1. places[item] is the item's position, or 0 if it is not queued.
"""

import numpy as np

from fastlm_kernels.arrays import Floats, Ints
from fastlm_kernels.jit import inline

Heap = tuple[Floats, Ints, Ints]


@inline
def new_heap(capacity: int) -> Heap:
    keys = np.empty(capacity + 2)
    keys[0] = -np.inf  # stops every climb
    return keys, np.empty(capacity + 2, np.uint32), np.zeros(capacity, np.uint32)


@inline
def _climb(keys: Floats, items: Ints, places: Ints, place: np.uint64, item: np.uint32, key: float) -> None:
    parent = place >> np.uint64(1)
    while key < keys[parent]:
        keys[place], items[place] = keys[parent], items[parent]
        places[items[parent]] = place
        place = parent
        parent = place >> np.uint64(1)
    keys[place], items[place], places[item] = key, item, place


@inline
def lower(keys: Floats, items: Ints, places: Ints, size: int, item: np.uint32, key: float) -> int:
    """Queue an item, or lower its key. Return the new size."""
    absent = places[item] == 0
    size += absent
    _climb(keys, items, places, np.uint64(size) if absent else np.uint64(places[item]), item, key)
    return size


@inline
def pop(keys: Floats, items: Ints, places: Ints, size: int) -> np.uint32:
    """Remove and return the item with the least key. The caller lowers size by one."""
    first, last, key = items[1], items[size], keys[size]
    keys[size] = np.inf  # the last entry has left its place, and must not be drawn up from it
    # The gap sinks to a leaf without a branch to mispredict, and the last entry climbs from there.
    place, child = np.uint64(1), np.uint64(2)
    while child < np.uint64(size):
        child += np.uint64(keys[child + np.uint64(1)] < keys[child])
        keys[place], items[place] = keys[child], items[child]
        places[items[child]] = place
        place, child = child, child + child
    _climb(keys, items, places, place, last, key)
    places[first] = 0
    return first
