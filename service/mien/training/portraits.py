"""Faces with known landmarks, and the varied views of them that the fitting stages learn from."""

from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator

from mien.aam.shape import procrustes_mean
from mien.geometry import Array, bounding_boxes, box_centres
from mien.imaging.pyramid import Pyramid
from mien.landmarks import LOWER_INNER_LIP, MIRRORED, UPPER_INNER_LIP, eye_distance
from mien.training.data import Data, Split
from mien.training.progress import progress
from mien.training.reposing import Reposer

# The share of a crop's side that the mean face spans.
_TEMPLATE_SPAN = 0.7
_WIDEST_YAW, _WIDEST_TURN = 80, 55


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


def repose(rng: Generator, data: Data, portraits: list[Portrait], copies: int) -> list[Portrait]:
    """The same people, turned further, blinking or with the mouth open."""
    reposer, faces = Reposer(data.heads()), progress(portraits * copies, "Turning heads")
    return Parallel(-1, batch_size=32)(delayed(_reposed)(rng.spawn(1)[0], reposer, face) for face in faces)


def _reposed(rng: Generator, reposer: Reposer, portrait: Portrait) -> Portrait:
    picture, shape = portrait
    yaw = reposer.pose(shape)[0][2]
    # Turning further hides part of the face; turning back would have to invent it.
    direction = np.sign(yaw + rng.normal(0, 4))
    turn = direction * rng.uniform(0, 1) * np.clip(_WIDEST_YAW - abs(yaw), 0, _WIDEST_TURN)
    lip_gap = np.linalg.norm(shape[UPPER_INNER_LIP] - shape[LOWER_INNER_LIP], axis=1).mean()
    blink = min(rng.uniform(0.4, 1.4), 1) if rng.random() < 0.25 else 0
    gape = rng.uniform(0.1, 0.8) if lip_gap < 0.03 * eye_distance(shape) and rng.random() < 0.3 else 0
    grey, moved = reposer.move(picture.pixels, shape, turn, rng.normal(0, 11), blink, gape)
    return Portrait(Pyramid(grey), moved)
