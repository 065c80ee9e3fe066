"""Procrustes analysis (thesis 4.1)."""

import numpy as np

from mien.geometry import Array


def to_tangent_space(shapes: Array, mean: Array) -> Array:
    """Align (..., n, 2) shapes to a centred mean, scaled so that what differs from the mean is orthogonal to it."""
    points, reference = shapes @ np.array([1, 1j]), mean @ np.array([1, 1j])
    points = points - points.mean(-1, keepdims=True)
    aligned = points * (np.vdot(reference, reference) / (points @ reference.conj()))[..., None]
    return np.stack([aligned.real, aligned.imag], -1)


def procrustes_mean(shapes: Array) -> Array:
    """The mean of (m, n, 2) shapes once position, size and rotation are removed: centred, of unit norm."""
    centred = shapes - shapes.mean(1, keepdims=True)
    mean = (centred / np.linalg.norm(centred, axis=(1, 2), keepdims=True)).mean(0)
    for _ in range(10):
        mean = to_tangent_space(shapes, mean).mean(0)
        mean /= np.linalg.norm(mean)
    return mean
