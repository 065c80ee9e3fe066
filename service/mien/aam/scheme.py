"""What a model's landmarks mean. The prebuilt ones are iBUG's 68; a user's may be any."""

import numpy as np

from mien.geometry import Array, bounding_boxes
from mien.kernels.boxes import face_boxes
from mien.landmarks import PART_STARTS

IBUG = np.eye(PART_STARTS[-1], dtype=np.float32)


class Scheme:
    def __init__(self, template: Array, to_ibug: Array) -> None:
        """`to_ibug` is (68, n): each of iBUG's points as a weighted mean of the model's. It is (0, n) if unknown."""
        self._template, self._to_ibug = template, to_ibug
        self.known, self.is_ibug = len(to_ibug) > 0, np.array_equal(to_ibug, IBUG)
        self.part_starts = PART_STARTS if self.is_ibug else np.array([0, len(template)])

    def ibug(self, shapes: Array) -> Array:
        """(..., n, 2) shapes as (..., 68, 2), which tell where the eyes and lips are."""
        return shapes if self.is_ibug else self._to_ibug @ shapes

    def boxes(self, shapes: Array) -> Array:
        return face_boxes(self.ibug(shapes)) if self.known else bounding_boxes(shapes)

    def from_ibug(self, values: Array) -> Array:
        """(..., 68) values, such as depths, as (..., n): each point takes those of its nearest neighbours."""
        if self.is_ibug:
            return values
        nearness = 1 / (np.square(self.ibug(self._template)[:, None] - self._template).sum(2) + 1e-6) ** 2
        return values @ (nearness / nearness.sum(0))
