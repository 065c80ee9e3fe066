"""Measures identification and `same_person`. Rates are percentages, and a face that is not found counts as wrong."""

from typing import NamedTuple

import numpy as np
from footage import DATA
from mien.geometry import Array
from mien.pipeline.comparison import Looks, look_of_largest
from mien.pipeline.model import Model
from mien.pipeline.options import Options
from mien.training.data import Sample, Split

_MOST_YEARS_APART = 3


class Rate(NamedTuple):
    percent: float
    count: int


def _rate(outcomes: Array) -> Rate:
    return Rate(100 * outcomes.mean(), outcomes.size)


def london(expression: str, *splits: Split) -> list[Sample]:
    samples = [sample for split in splits or ("train", "validation", "test") for sample in DATA.load(split, "london")]
    return [sample for sample in samples if f"-{expression}_front" in sample.name]


def orl(*splits: Split) -> list[Sample]:
    return [sample for split in splits for sample in DATA.load(split, "orl")]


def identified(model: Model, enrolled: list[Sample], probes: list[Sample]) -> Rate:
    """How often the most similar enrolled picture shows the probe's person."""
    likeness = _looks(model, probes).cosines(_looks(model, enrolled))
    nearest = _labels(enrolled, "person")[likeness.argmax(1)]
    return _rate((nearest == _labels(probes, "person")) & likeness.any(1))


def accepted(model: Model, samples: list[Sample]) -> tuple[Rate, Rate, Rate]:
    """`same_person` among true pairs and strangers at most three years apart in age, and among all strangers."""
    looks, people, ages = _looks(model, samples), _labels(samples, "person"), _labels(samples, "age")
    first, second = np.triu_indices(len(samples), 1)
    said = looks.same_people(looks, model.same_person_thresholds)[first, second]
    same, peers = people[first] == people[second], np.abs(ages[first] - ages[second]) <= _MOST_YEARS_APART
    found = looks.embeddings[first].any(1) & looks.embeddings[second].any(1)
    return _rate(said[same & peers]), _rate(said[~same & peers & found]), _rate(said[~same & found])


def _labels(samples: list[Sample], name: str) -> Array:
    return np.array([sample.face.get(name) or 0 for sample in samples])


def _looks(model: Model, samples: list[Sample]) -> Looks:
    found = [look_of_largest(model, sample.encoded, Options()) for sample in samples]
    nobody = Looks(*(0 * column for column in next(filter(None, found))))
    return Looks.joined([look or nobody for look in found])
