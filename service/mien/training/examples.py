"""Labelled faces as the product itself fits and describes them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mien.aam.fitter import Fitter
from mien.aam.start import Starts
from mien.analysis.finder import Finder
from mien.bundle import Bundle
from mien.classifiers.descriptor import Descriptor
from mien.geometry import Array
from mien.options import Options
from mien.training.data import Data, Sample, Split
from mien.training.progress import progress

SETS = "fairface", "ferplus", "genki", "london", "pointing04"


class Examples(NamedTuple):
    samples: list[Sample]
    features: Array
    shapes: Array
    turns: Array

    def labelled(self, label: Callable[[Sample], Any]) -> tuple[Array, Array]:
        """The features and labels of the samples whose label is not None."""
        labels = {index: value for index, sample in enumerate(self.samples) if (value := label(sample)) is not None}
        return self.features[list(labels)], np.array(list(labels.values()))


def collect_examples(data: Data, split: Split, bundle: Bundle) -> Examples:
    finder, fitter, descriptor = Finder(bundle), Fitter(bundle), Descriptor(bundle)
    samples = data.load(split, *SETS)
    samples += [sample.mirrored() for sample in samples if not sample.is_crop]
    found, rows, shapes, turns = [], [], [], []
    for sample, starts in locate(finder, samples):
        fits = fitter(sample.picture, starts)
        frames = finder.start.align(fits.shapes)
        found.append(sample)
        rows.append(np.hstack([fits.features, descriptor(sample.picture, frames, starts.turns[:, 0])]))
        shapes.append(fits.shapes)
        turns.append(starts.turns)
    return Examples(found, *map(np.concatenate, (rows, shapes, turns)))


def locate(finder: Finder, samples: list[Sample]) -> Iterator[tuple[Sample, Starts]]:
    """Each sample with its largest face. One in which none is found is left out."""
    for sample in progress(samples, "Finding faces"):
        starts = finder.find(sample.picture, Options(cropped=sample.is_crop)).first(1)
        if len(starts.shapes):
            yield sample, starts
