"""Labelled faces that come without landmarks, found as the product would find them."""

from collections.abc import Iterator

from mien.aam.start import Starts
from mien.analysis.finder import Finder
from mien.options import Options
from mien.training.data import Sample
from mien.training.progress import progress


def locate(finder: Finder, samples: list[Sample]) -> Iterator[tuple[Sample, Starts]]:
    """Each sample with its largest face. One in which none is found is left out."""
    for sample in progress(samples, "Finding faces"):
        starts = finder.find(sample.picture, Options(cropped=sample.is_crop)).first(1)
        if len(starts.shapes):
            yield sample, starts
