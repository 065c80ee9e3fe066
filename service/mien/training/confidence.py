"""Calibrates `confidence`: the probability that a fit is of a face, and sits on it."""

import numpy as np
from numpy.random import Generator

from mien.aam.fitter import Fitter, evidence
from mien.aam.start import Starts
from mien.analysis.finder import Finder
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.svm import Svm
from mien.landmarks import landmark_error
from mien.training.augment import log_uniform, pick
from mien.training.data import Data
from mien.training.located import locate
from mien.training.portraits import load_portraits
from mien.training.progress import progress
from mien.training.svm import linear_probability
from mien.training.views import spoil, start_near

# In percent of the eye distance.
GOOD_FIT = 8


def random_box(rng: Generator, picture: Pyramid) -> Array:
    side = min(picture.width, picture.height) * log_uniform(rng, 0.15, 0.9)
    return np.array([*(rng.random(2) * (picture.width - side, picture.height - side)), side, side], np.float32)


def train_confidence(rng: Generator, data: Data, finder: Finder, fitter: Fitter) -> Svm:
    rows, good = [], []

    def add(picture: Pyramid, starts: Starts, truth: Array | None = None) -> None:
        fits = fitter(picture, starts)
        rows.append(evidence(starts, fits)[0])
        good.append(truth is not None and landmark_error(fits.shapes[0], truth) <= GOOD_FIT)

    portraits, scenes = load_portraits(data, "validation"), data.load("train", "empty")
    for strength in progress([0, 0, 0.5, 0.5, 1, 1, 2, 3], "Weighing fits"):
        for portrait in portraits:
            seen = spoil(rng, finder.start, portrait, portraits, strength) if strength else portrait
            add(seen.picture, start_near(rng, finder.start, seen), seen.shape)
    for _ in range(len(portraits)):
        picture = pick(rng, scenes).picture
        add(picture, finder.in_box(picture, random_box(rng, picture)[None]))
    # The 68 points cannot sit on a face of which half is hidden.
    profiles = [sample for sample in data.load("train", "london") if "profile" in sample.face["view"]]
    for sample, starts in locate(finder, profiles[::2]):
        add(sample.picture, starts)
    return linear_probability(np.array(rows), np.array(good))
