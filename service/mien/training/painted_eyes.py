"""Paints a new iris between real lids. Photos mostly look at the camera, and few have their irises labelled."""

import numpy as np
from numpy.random import Generator

from mien.geometry import Array, apply, invert


def paint_eye(rng: Generator, grey: Array, affine: Array, outline: Array, droop: float) -> Array:
    """In place, inside an eye's six points. Returns where its iris is: lower, by the share that the lids `droop`.

    Lengths below are shares of the eye's crop.
    """
    (left, top), (right, bottom) = (edge.astype(int).clip(0) for edge in (outline.min(0) - 2, outline.max(0) + 4))
    patch, inverse = grey[top:bottom, left:right], invert(affine)
    rows, columns = np.indices(patch.shape)
    x, y = apply(inverse, np.dstack([columns + left, rows + top])).transpose(2, 0, 1)
    points, soft = apply(inverse, outline), rng.uniform(0.012, 0.025) + 0.3 * np.hypot(*inverse[0, :2])

    def under(length: Array) -> Array:
        return 0.5 - 0.5 * np.tanh(length / soft)

    upper, lower = (
        np.polyval(np.polyfit(points[lid, 0], points[lid, 1], 2), x) for lid in ([0, 1, 2, 3], [0, 5, 4, 3])
    )
    middle, width = points[[0, 3]].mean(0), points[3, 0] - points[0, 0]
    inside = under(upper + 0.01 - y) * under(y - lower) * under(abs(x - middle[0]) - width / 2)
    iris = np.array([middle[0] + rng.uniform(-0.36, 0.3) * width, points[[1, 2, 4, 5], 1].mean() - 0.015])
    iris[1] += rng.normal(0.1 * droop, 0.022)
    away = np.hypot((x - iris[0]) / rng.uniform(0.8, 1), y - iris[1])
    dark, light = np.percentile(patch[inside >= inside.max() / 2], (5, 92))
    white = rng.uniform(light, max(light, 1.05 * np.median(patch)))
    colour, glint = dark + rng.uniform(0, 0.7) ** 2 * (white - dark), iris + rng.normal(0, 0.04, 2)
    eye = white * (1 - rng.uniform(0.5, 2) * np.square((x - middle[0]) / width))
    eye += (colour - eye) * under(away - rng.uniform(0.1, 0.135))
    eye += (0.8 * dark - eye) * under(away - rng.uniform(0.03, 0.06))
    eye *= 1 - rng.uniform(0.1, 0.6) * np.exp(-abs(y - upper) / 0.04)  # the lid's shadow
    eye += rng.uniform(-1, 1.5) ** 2 * (white - eye) * under(np.hypot(x - glint[0], y - glint[1]) - 0.01) / 2
    patch[:] = (patch + inside * (eye + rng.normal(0, 2, eye.shape) - patch)).clip(0, 255)
    return apply(affine, iris[None])[0]
