"""Gradient histograms round landmarks, and the ridge stages that turn them into better landmarks.

Shapes are flat `x0, y0, x1, y1, …` vectors in the pixels of a square patch.
"""

from typing import NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import kernel
from mien.kernels.linear import add_combination, project

ORIENTATIONS = 8
CELLS = 3
POINT_FEATURES = CELLS * CELLS * ORIENTATIONS
# Added to a histogram's sum, so that the noise on flat skin stays faint.
HISTOGRAM_FLOOR = 32.0 * POINT_FEATURES


class Ridge(NamedTuple):
    points: Array  # (p,) the landmarks that are looked at
    spacings: Array  # (stages,) between the cells round a point, in patch pixels
    weights: Array  # (stages, moves, p × POINT_FEATURES) int8
    offsets: Array  # (stages, 2 × landmarks)
    moves: Array  # (stages, moves, 2 × landmarks)


@kernel
def orientation_maps(patch: Array) -> Array:
    """How strongly brightness rises in each of eight directions, smoothed, as (half, 8, half) for half the side."""
    side = len(patch)
    half = side // 2
    # The last four rows of slopes, with a margin of one pixel. Slopes on the patch's rim are zero.
    slopes = np.zeros((4, ORIENTATIONS, side + 2), np.uint8)
    summed = np.empty(ORIENTATIONS * (side + 2), np.uint16)
    maps = np.empty((half, ORIENTATIONS, half), np.uint16)
    for row in range(side + 1):
        current = slopes[row % 4]
        if 0 < row < side - 1:
            above, level, below = patch[row - 1], patch[row], patch[row + 1]
            _slopes(level, level[2:], current[0, 2:side], current[4, 2:side])
            _slopes(above, below[2:], current[1, 2:side], current[5, 2:side])
            _slopes(above[1:], below[1:], current[2, 2:side], current[6, 2:side])
            _slopes(above[2:], below, current[3, 2:side], current[7, 2:side])
        else:
            current.fill(0)
        if row > 0 and row % 2 == 0:  # a 1-3-3-1 filter each way, at every other pixel
            flat = slopes.reshape(4, -1)
            a, b, c, d = flat[(row + 1) % 4], flat[(row + 2) % 4], flat[(row + 3) % 4], flat[row % 4]
            for index in range(len(summed)):
                summed[index] = a[index] + d[index] + 3 * (b[index] + c[index])
            for orientation in range(ORIENTATIONS):
                line, target = summed[orientation * (side + 2) :], maps[row // 2 - 1, orientation]
                for x in range(half):
                    target[x] = line[2 * x] + line[2 * x + 3] + 3 * (line[2 * x + 1] + line[2 * x + 2])
    return maps


@kernel
def _slopes(before: Array, after: Array, rising: Array, falling: Array) -> None:
    for index in range(len(rising)):
        higher = max(before[index], after[index])
        rising[index], falling[index] = higher - before[index], higher - after[index]


@kernel
def point_features(maps: Array, shape: Array, points: Array, spacing: float) -> Array:
    """For each point, the square root of the normalised histogram of 3×3 cells round it."""
    features = np.empty((len(points), POINT_FEATURES), np.float32)
    limit = np.float32(len(maps) - 1.001)
    for index in range(len(points)):
        histogram, total = features[index], np.float32(HISTOGRAM_FLOOR)
        for cell in range(CELLS * CELLS):
            x = np.float32((shape[2 * points[index]] + (cell % CELLS - 1) * spacing - 0.5) / 2)
            y = np.float32((shape[2 * points[index] + 1] + (cell // CELLS - 1) * spacing - 0.5) / 2)
            x, y = min(x, limit) if x > 0 else np.float32(0), min(y, limit) if y > 0 else np.float32(0)
            left, top = np.uint32(x), np.uint32(y)
            across, down = x - np.float32(left), y - np.float32(top)
            right, bottom = np.uint32(left + 1), np.uint32(top + 1)
            for orientation in range(ORIENTATIONS):
                a, b = np.float32(maps[top, orientation, left]), np.float32(maps[top, orientation, right])
                c, d = np.float32(maps[bottom, orientation, left]), np.float32(maps[bottom, orientation, right])
                upper, lower = a + across * (b - a), c + across * (d - c)
                histogram[cell * ORIENTATIONS + orientation] = upper + down * (lower - upper)
        for entry in range(POINT_FEATURES):
            total += histogram[entry]
        for entry in range(POINT_FEATURES):
            histogram[entry] = np.sqrt(abs(histogram[entry]) / total)
    return features.reshape(-1)


@kernel
def regress(ridge: Ridge, maps: Array, shape: Array) -> None:
    """Move `shape` through every stage."""
    for stage in range(len(ridge.spacings)):
        features = point_features(maps, shape, ridge.points, ridge.spacings[stage])
        add_combination(shape, project(ridge.weights[stage], features), ridge.moves[stage])
        for index in range(len(shape)):
            shape[index] += ridge.offsets[stage, index]
