"""Faces with known landmarks."""

from typing import NamedTuple

import numpy as np

from mien.aam.shape import procrustes_mean
from mien.geometry import Array, bounding_boxes, box_centres
from mien.imaging.pyramid import Pyramid
from mien.landmarks import MIRRORED
from mien.training.data import Data, Split

# The share of a crop's side that the mean face spans.
_TEMPLATE_SPAN = 0.7


class Portrait(NamedTuple):
    picture: Pyramid
    shape: Array

    def mirrored(self, order: Array = MIRRORED) -> "Portrait":
        shape = self.shape[order] * np.array([-1, 1]) + np.array([self.picture.width - 1, 0])
        return Portrait(Pyramid(self.picture.pixels[:, ::-1].copy()), shape.astype(np.float32))


def load_portraits(data: Data, split: Split) -> list[Portrait]:
    """Each labelled face, and its mirror image."""
    portraits = [Portrait(sample.picture, sample.landmarks) for sample in data.load(split, "300w", "wflw")]
    return portraits + [portrait.mirrored() for portrait in portraits]


def make_template(portraits: list[Portrait]) -> Array:
    """The mean shape in a crop's coordinates."""
    mean = procrustes_mean(np.stack([portrait.shape for portrait in portraits]))
    box = bounding_boxes(mean)
    return ((mean - box_centres(box)) * _TEMPLATE_SPAN / box[2:].max()).astype(np.float32)
