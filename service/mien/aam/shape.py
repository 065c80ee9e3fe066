"""Procrustes analysis (thesis 4.1.1)."""

import numpy as np

from mien.geometry import Array
from mien.kernels.appearance import to_tangent_space


def align_all(shapes: Array, mean: Array) -> Array:
    """(m, n, 2) shapes in the tangent space of a centred (n, 2) mean of unit norm."""
    flat = np.ascontiguousarray(shapes, np.float32).reshape(len(shapes), -1)
    return np.stack([to_tangent_space(shape, mean.ravel()) for shape in flat]).reshape(shapes.shape)


def procrustes_mean(shapes: Array) -> Array:
    """The mean of (m, n, 2) shapes once position, size and rotation are removed: centred, of unit norm."""
    centred = shapes - shapes.mean(1, keepdims=True)
    mean = (centred / np.linalg.norm(centred, axis=(1, 2), keepdims=True)).mean(0).astype(np.float32)
    for _ in range(10):
        mean /= np.linalg.norm(mean)
        mean = align_all(shapes, mean).mean(0)
    return mean / np.linalg.norm(mean)
