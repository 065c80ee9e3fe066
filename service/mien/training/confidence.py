"""Calibrates `confidence`: the probability that a fit is of a face, and sits on it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mien.aam.fitter import Fitter, evidence
from mien.bundle import Bundle
from mien.faces import Faces
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.svm import Svm
from mien.landmarks import landmark_error
from mien.pipeline.finder import Finder
from mien.training.augmentation import Augmenter, pick
from mien.training.data import Data, Sample
from mien.training.examples import locate
from mien.training.portraits import Portrait, load_portraits
from mien.training.progress import progress
from mien.training.svm import linear_probability
from mien.training.views import augmented, start_near

# In percent of the eye distance.
GOOD_FIT = 8


class Attempt(NamedTuple):
    picture: Pyramid
    starts: Faces
    truth: Array | None = None


def random_box(rng: Generator, picture: Pyramid) -> Array:
    side = min(picture.width, picture.height) * Augmenter(rng).log_uniform(0.15, 0.9)
    return np.array([*(rng.random(2) * (picture.width - side, picture.height - side)), side, side], np.float32)


def train_confidence(rng: Generator, data: Data, bundle: Bundle) -> Svm:
    finder = Finder(bundle)
    # The 68 points cannot sit on a face of which half is hidden.
    profiles = [sample for sample in data.load("train", "london") if "profile" in sample.face["view"]]
    attempts = chain(
        try_starts(rng, finder, load_portraits(data, "validation"), data.load("train", "empty")),
        (Attempt(sample.picture, starts) for sample, starts in locate(finder, profiles[::2])),
    )
    return linear_probability(*judge(Fitter(bundle), attempts, landmark_error))


def try_starts(
    rng: Generator, finder: Finder, portraits: list[Portrait], scenes: Sequence[Sample | Portrait]
) -> Iterator[Attempt]:
    """On faces that are new to the fit, more and more augmented; and on scenes that hold none."""
    for strength in progress([0, 0, 0.5, 0.5, 1, 1, 2, 3], "Weighing fits"):
        for portrait in portraits:
            seen = augmented(rng, finder.start, portrait, portraits, strength) if strength else portrait
            yield Attempt(seen.picture, start_near(rng, finder.start, seen), seen.shape)
    for _ in range(len(portraits)):
        picture = pick(rng, scenes).picture
        yield Attempt(picture, finder.in_box(picture, random_box(rng, picture)[None]))


def judge(fitter: Fitter, attempts: Iterable[Attempt], error: Callable[[Array, Array], Array]) -> tuple[Array, Array]:
    """Each fit's evidence, and whether it is good."""
    rows, good = [], []
    for picture, starts, truth in attempts:
        fits = fitter(picture, starts)
        rows.append(evidence(fits)[0])
        good.append(truth is not None and error(fits.shapes[0], truth) <= GOOD_FIT)
    return np.array(rows), np.array(good)
