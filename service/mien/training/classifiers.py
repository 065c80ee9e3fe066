"""Trains the SVMs on faces as the product itself fits them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from mien.aam.fitter import Fitter
from mien.analysis.finder import Finder
from mien.bundle import Bundle
from mien.classifiers.descriptor import Descriptor
from mien.classifiers.labels import AGE_EDGES, EXPRESSIONS, GENDERS, PITCH_EDGES, YAW_EDGES
from mien.geometry import Array, frame_degrees
from mien.kernels.svm import Svm, decide
from mien.training.data import Data, Sample, Split
from mien.training.located import locate
from mien.training.svm import Recipe, band_sigmoids, calibrate, train_classifier, train_regressor

SETS = "fairface", "ferplus", "genki", "london", "pointing04"
# The same machines without the descriptor are kept under this prefix, for `mien evaluate` to compare.
THESIS = "thesis-"

_POLAR, _COEFFICIENTS, _DESCRIPTOR = 136, 50, 128
_FULL = Recipe([(_POLAR, 0.05), (_COEFFICIENTS, 0.05), (_DESCRIPTOR, 0.4)], cost=0.3, vectors=128)
_THESIS = Recipe([(_POLAR, 0.15), (_COEFFICIENTS, 0.3)], cost=3, vectors=384)
_POSE = Recipe([(_POLAR, 0.1), (_COEFFICIENTS, 0.02)], cost=30, vectors=64)
_SMILE = EXPRESSIONS.index("smile")


class Examples(NamedTuple):
    samples: list[Sample]
    features: Array
    frame_turns: Array

    def labelled(self, label: Callable[[Sample], Any]) -> tuple[Array, Array]:
        """The features and labels of the samples whose label is not None."""
        labels = {index: value for index, sample in enumerate(self.samples) if (value := label(sample)) is not None}
        return self.features[list(labels)], np.array(list(labels.values()))


def collect_examples(data: Data, split: Split, bundle: Bundle) -> Examples:
    finder, fitter, descriptor = Finder(bundle), Fitter(bundle), Descriptor(bundle)
    samples = data.load(split, *SETS)
    samples += [sample.mirrored() for sample in samples if not sample.is_crop]
    found, rows, turns = [], [], []
    for sample, starts in locate(finder, samples):
        fits = fitter(sample.picture, starts)
        frames = finder.start.align(fits.shapes)
        found.append(sample)
        rows.append(np.hstack([fits.features, descriptor(sample.picture, frames)]))
        turns.append(frame_degrees(frames))
    return Examples(found, np.concatenate(rows), np.concatenate(turns))


def train_classifiers(rng: Generator, train: Examples, held_out: Examples) -> dict[str, dict[str, Array]]:
    """The bundle's files by name."""
    machines = {"pose": train_regressor(rng, _POSE, *_poses(train), margin=1)}
    for prefix, recipe in ("", _FULL), (THESIS, _THESIS):
        gender = train_classifier(rng, recipe, *train.labelled(_gender))
        machines[prefix + "gender"] = calibrate(gender, *held_out.labelled(_gender))
        ages, years = train.labelled(lambda sample: sample.years)
        machines[prefix + "age"] = train_regressor(
            rng, recipe._replace(cost=10 * recipe.cost), ages, years[:, None], margin=2
        )
        first = train_classifier(rng, recipe, *train.labelled(_expression))
        expression = train_classifier(rng, recipe, *_with_unsmiling(train, first))
        machines[prefix + "expression"] = calibrate(expression, *held_out.labelled(_expression))

    ages, years = held_out.labelled(lambda sample: sample.years)
    poses, angles = _poses(held_out)
    yaws, pitches, _ = decide(machines["pose"], poses).T
    bands = {
        "age": band_sigmoids(decide(machines["age"], ages)[:, 0], years, AGE_EDGES),
        "yaw": band_sigmoids(yaws, angles[:, 0], YAW_EDGES),
        "pitch": band_sigmoids(pitches, angles[:, 1], PITCH_EDGES),
    }
    return {name: machine._asdict() for name, machine in machines.items()} | {"bands": bands}


def _gender(sample: Sample) -> int | None:
    return GENDERS.index(sample.face["gender"]) if "gender" in sample.face else None


def _expression(sample: Sample) -> int | None:
    if "expression" in sample.face:
        return EXPRESSIONS.index(sample.face["expression"])
    return _SMILE if sample.face.get("smile") else None


def _with_unsmiling(examples: Examples, svm: Svm) -> tuple[Array, Array]:
    """Adds the faces known only not to smile, model-labelled with the likeliest other expression."""
    features, classes = examples.labelled(_expression)
    unsmiling, _ = examples.labelled(lambda sample: True if sample.face.get("smile") is False else None)
    decisions = decide(svm, unsmiling)
    decisions[:, _SMILE] = -np.inf
    return np.concatenate([features, unsmiling]), np.concatenate([classes, decisions.argmax(1)])


def _poses(examples: Examples) -> tuple[Array, Array]:
    """Yaw, pitch, and the roll that the frame's own turn does not explain. A missing roll is taken as level."""
    rows = [
        index
        for index, sample in enumerate(examples.samples)
        if "roll" in sample.face or (abs(sample.face.get("yaw", 90)) <= 60 and abs(sample.face["pitch"]) <= 30)
    ]
    angles = np.array(
        [[examples.samples[row].face.get(name, 0) for name in ("yaw", "pitch", "roll")] for row in rows], float
    )
    angles[:, 2] -= examples.frame_turns[rows]
    return examples.features[rows], angles
