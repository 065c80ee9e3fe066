"""Labelled faces as the product itself fits and describes them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mien.faces import Faces
from mien.geometry import Array
from mien.pipeline.finder import Finder
from mien.pipeline.model import Model
from mien.pipeline.options import Options
from mien.training.data import Sample
from mien.training.progress import progress

SETS = "fairface", "ferplus", "genki", "london", "pointing04"


class Examples(NamedTuple):
    samples: list[Sample]
    faces: Faces

    def labelled(self, label: Callable[[Sample], Any]) -> tuple[Array, Array]:
        """The features and labels of the samples whose label is not None."""
        labels = {index: value for index, sample in enumerate(self.samples) if (value := label(sample)) is not None}
        return self.faces[list(labels)].svm_inputs, np.array(list(labels.values()))


def collect_examples(model: Model, samples: list[Sample]) -> Examples:
    """A photo comes mirrored as well."""
    samples = samples + [sample.mirrored() for sample in samples if not sample.is_crop]
    found, rows = [], []
    for sample, starts in locate(model.finder, samples):
        found.append(sample)
        rows.append(model.describe(sample.picture, model.fit(sample.picture, starts), ()))
    return Examples(found, Faces.joined(*rows))


def locate(finder: Finder, samples: list[Sample]) -> Iterator[tuple[Sample, Faces]]:
    """Each sample with its largest face. One in which none is found is left out."""
    for sample in progress(samples, "Finding faces"):
        starts = finder.find(sample.picture, Options(cropped=sample.is_crop)).first(1)
        if len(starts):
            yield sample, starts
