"""Points, boxes and affines.

A box is `(x, y, width, height)`. An affine is a 2×3 matrix that maps a crop's own coordinates, which run from
-0.5 to 0.5 on both axes whatever its resolution, to image pixels.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def square_affine(x: float, y: float, side: float, degrees: float = 0.0) -> Array:
    """The affine centred on (x, y), turned clockwise."""
    cos, sin = side * math.cos(math.radians(degrees)), side * math.sin(math.radians(degrees))
    return np.array([[cos, -sin, x], [sin, cos, y]], np.float32)


def apply(affines: Array, points: Array) -> Array:
    """Map (..., n, 2) points through (..., 2, 3) affines."""
    return points @ affines[..., :2].swapaxes(-1, -2) + affines[..., None, :, 2]


def invert(affine: Array) -> Array:
    linear = np.linalg.inv(affine[:, :2])
    return np.column_stack([linear, -linear @ affine[:, 2]])


def compose(outer: Array, inner: Array) -> Array:
    """The affine that applies `inner`, then `outer`."""
    result = outer[..., :2] @ inner
    result[..., 2] += outer[..., 2]
    return result


def affine_side(affines: Array) -> Array:
    return np.hypot(affines[..., 0, 0], affines[..., 1, 0])


def affine_degrees(affines: Array) -> Array:
    return np.degrees(np.arctan2(affines[..., 1, 0], affines[..., 0, 0]))


class Aligner:
    """Finds the similarity affines that lay a fixed template over shapes, in the least-squares sense."""

    def __init__(self, template: Array) -> None:
        x, y = template.T.astype(np.float64)
        one, zero = np.ones_like(x), np.zeros_like(x)
        design = np.stack([np.stack([x, -y, one, zero], 1), np.stack([y, x, zero, one], 1)], 1).reshape(-1, 4)
        cos, sin, shift_x, shift_y = np.linalg.pinv(design)
        # An affine is linear in the shape, so one product finds it.
        self.solver = np.stack([cos, -sin, shift_x, sin, cos, shift_y], 1).astype(np.float32)

    def __call__(self, shapes: Array) -> Array:
        """(..., n, 2) shapes to (..., 2, 3) affines."""
        batch = shapes.shape[:-2]
        return (shapes.reshape(*batch, len(self.solver)) @ self.solver).reshape(*batch, 2, 3)


def bounding_boxes(points: Array) -> Array:
    """(..., n, 2) points to (..., 4) boxes."""
    low = points.min(-2)
    return np.concatenate([low, points.max(-2) - low], -1)


def box_centres(boxes: Array) -> Array:
    return boxes[..., :2] + boxes[..., 2:] / 2


def intersections(first: Array, second: Array) -> Array:
    """The area that each of (n, 4) boxes shares with each of (m, 4)."""
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    return np.maximum(sides, 0).prod(-1)


def overlaps(first: Array, second: Array) -> Array:
    """Intersection over union of (n, 4) and (m, 4) boxes."""
    shared = intersections(first, second)
    return shared / (first[:, 2:].prod(1)[:, None] + second[:, 2:].prod(1) - shared + 1e-9)
