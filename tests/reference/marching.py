"""Farthest-point sampling with a whole new march for each point."""

import numpy as np


def farthest_points(distances_from, count, start):
    samples, nearest = [start], distances_from(start)
    while len(samples) < count:
        samples.append(int(np.argmax(nearest)))
        nearest = np.minimum(nearest, distances_from(samples[-1]))
    return samples
