"""Trains the SVMs on faces as the product itself fits them."""

import numpy as np
from numpy.random import Generator

from mien.classifiers.labels import AGE_EDGES, EXPRESSIONS, GENDERS
from mien.geometry import Array
from mien.kernels.svm import Svm, decide
from mien.training.data import Sample
from mien.training.examples import Examples
from mien.training.pose import PoseTrainer
from mien.training.svm import Recipe, band_sigmoids, calibrate, train_classifier, train_regressor

# The same machines without the descriptor are kept under this prefix, for `mien evaluate` to compare.
THESIS = "thesis-"
# Those that read the descriptor alone are kept under this one, for models with landmarks of their own.
PORTABLE = "portable-"


LISTED = {
    "pose": {"name": "pose"},
    "gender": {"name": "gender", "classes": GENDERS},
    "age": {"name": "age"},
    "expression": {"name": "expression", "classes": EXPRESSIONS},
}

DESCRIPTOR_LENGTH = 128
_SMILE = EXPRESSIONS.index("smile")


def train_classifiers(
    rng: Generator, train: Examples, held_out: Examples, pose: PoseTrainer
) -> dict[str, dict[str, Array]]:
    """The bundle's files by name."""
    machines = {"pose": pose.train(rng, train)}
    polar = train.shapes[0].size
    modes = train.features.shape[1] - polar - DESCRIPTOR_LENGTH
    recipes = {
        "": Recipe([(polar, 0.05), (modes, 0.05), (DESCRIPTOR_LENGTH, 0.4)], cost=0.3, vectors=48),
        THESIS: Recipe([(polar, 0.15), (modes, 0.3)], cost=3, vectors=384),
        PORTABLE: Recipe([(polar + modes, 0), (DESCRIPTOR_LENGTH, 0.4)], cost=0.3, vectors=48),
    }
    for prefix, recipe in recipes.items():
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
    bands = {"age": band_sigmoids(decide(machines["age"], ages)[:, 0], years, AGE_EDGES)}
    bands |= pose.sigmoids(machines["pose"], held_out)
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
