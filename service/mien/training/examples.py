"""Labelled faces as the product itself fits and describes them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mien.faces import Faces
from mien.geometry import Array, affine_side
from mien.imaging.pyramid import Pyramid
from mien.pipeline.finder import Finder
from mien.pipeline.model import Model
from mien.pipeline.options import Options
from mien.training.data import Sample
from mien.training.masking import wear_mask
from mien.training.progress import progress
from mien.training.settings import SVMS

SETS = "fairface", "fairface-large", "ferplus", "ferplus-mixed", "genki", "london", "fgnet"


class Examples(NamedTuple):
    samples: list[Sample]
    faces: Faces

    def labelled(self, label: Callable[[Sample], Any]) -> tuple[Array, Array]:
        """The features and labels of the samples whose label is not None."""
        labels = {index: value for index, sample in enumerate(self.samples) if (value := label(sample)) is not None}
        return self.faces[list(labels)].svm_inputs, np.array(list(labels.values()))


def collect_examples(model: Model, samples: list[Sample], rng: Generator | None = None) -> Examples:
    """A photo comes mirrored as well. With `rng`, some faces come again, small or masked."""
    samples = samples + [sample.mirrored() for sample in samples if not sample.is_crop]
    found, rows = [], []
    for sample, starts in locate(model.finder, samples):
        pictures = [sample.picture]
        if rng and rng.random() < SVMS.small:
            pictures.append(shrunk(sample.picture, rng.uniform(16, 40) / affine_side(starts.affines).item()))
        if rng and rng.random() < SVMS.masked:
            pictures.append(Pyramid(wear_mask(rng, sample.picture.pixels, starts.shapes[0])))
        for picture in pictures:
            seen = (
                starts
                if picture is sample.picture
                else model.finder.scored(model.finder.start(picture, starts.affines))
            )
            found.append(sample)
            rows.append(model.describe(picture, model.fit(picture, seen), ()))
    return Examples(found, Faces.joined(*rows))


def shrunk(picture: Pyramid, scale: float) -> Pyramid:
    """With the detail of a copy at that scale, but as large as it was."""
    size = picture.width, picture.height
    small = cv2.resize(picture.pixels, [max(round(scale * side), 1) for side in size], interpolation=cv2.INTER_AREA)
    return Pyramid(cv2.resize(small, size))


def locate(finder: Finder, samples: list[Sample]) -> Iterator[tuple[Sample, Faces]]:
    """Each sample with its largest face. One in which none is found is left out."""
    for sample in progress(samples, "Finding faces"):
        starts = finder.find(sample.picture, Options(cropped=sample.is_crop)).first(1)
        if len(starts):
            yield sample, starts
