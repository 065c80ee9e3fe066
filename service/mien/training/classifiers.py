"""Trains the SVMs on faces as the product itself fits them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from mien.aam.start import StartShape
from mien.bundle import Bundle
from mien.classifiers.labels import EXPRESSIONS, GENDERS, PITCH_EDGES, YAW_EDGES
from mien.geometry import Array, affine_degrees
from mien.kernels.appearance import polar, to_tangent_space
from mien.kernels.svm import Svm, decide
from mien.pipeline.model import Model
from mien.training.age import age_bands, train_age
from mien.training.data import Data, Sample
from mien.training.examples import SETS, Examples, collect_examples
from mien.training.reposing import Reposer
from mien.training.settings import AGE, SVMS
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

POSED = "genki", "pointing04", "aflw2000"

DESCRIPTOR_LENGTH = 128
_SMILE = EXPRESSIONS.index("smile")
_POSE_RECIPE = Recipe([(2, 0.3), (136, 0.6)], cost=15, vectors=160)
_GUESS_NOISE = 1.5
# The share of a made-up turn, in yaw and pitch, that the network notices when hair and neck stay as they were.
_NOTICED = np.array([0.6, 0.25])


def train_classifiers(rng: Generator, data: Data, bundle: Bundle) -> dict[str, Any]:
    """The bundle's parts by name. Pose comes first, since its yaw decides which faces the descriptor sees mirrored."""
    model, pose = Model(bundle, disabled=LISTED), PoseTrainer(bundle, Reposer(data.heads()))
    svm = pose.train(rng, collect_examples(model, data.load("train", *POSED)))
    model.classifiers.svms["pose"] = model.backend.svm(svm)
    train = collect_examples(model, data.load("train", *SETS), rng)
    held_out = collect_examples(model, data.load("validation", *SETS), rng)
    machines = train_attributes(rng, train, held_out)
    ages, years = held_out.labelled(lambda sample: sample.exact_years(rng))
    bands = age_bands(decide(machines["age"], ages), years) | pose.sigmoids(svm, held_out)
    return machines | {"pose": svm, "bands": bands}


def train_attributes(rng: Generator, train: Examples, held_out: Examples) -> dict[str, Svm]:
    polar, modes = train.faces.shapes[0].size, train.faces.coefficients.shape[1]
    recipes = {
        "": Recipe([(polar, 0.05), (modes, 0.05), (DESCRIPTOR_LENGTH, 0.4)], cost=0.3, vectors=48),
        THESIS: Recipe([(polar, 0.15), (modes, 0.3)], cost=3, vectors=384),
        PORTABLE: Recipe([(polar + modes, 0), (DESCRIPTOR_LENGTH, 0.4)], cost=0.3, vectors=48),
    }
    machines = {}
    for prefix, recipe in recipes.items():
        gender = train_classifier(rng, recipe, *train.labelled(_gender))
        machines[prefix + "gender"] = calibrate(gender, *held_out.labelled(_gender))
        costly = recipe._replace(cost=10 * recipe.cost, vectors=max(recipe.vectors, AGE.vectors))
        machines[prefix + "age"] = train_age(rng, costly, *train.labelled(lambda sample: sample.years))
        first = train_classifier(rng, recipe, *train.labelled(_expression))
        expression = train_classifier(rng, recipe, *_with_unsmiling(train, first))
        features, classes = held_out.labelled(_expression)
        weights = np.bincount(classes)[classes] ** -SVMS.expression_balance
        machines[prefix + "expression"] = calibrate(expression, features, classes, weights / weights.mean())
    return machines


def _gender(sample: Sample) -> int | None:
    return GENDERS.index(sample.face["gender"]) if "gender" in sample.face else None


def _expression(sample: Sample) -> int | None:
    return EXPRESSIONS.index(sample.expression) if sample.expression in EXPRESSIONS else None


def _with_unsmiling(examples: Examples, svm: Svm) -> tuple[Array, Array]:
    """Adds the faces known only not to smile, model-labelled with the likeliest other expression."""
    features, classes = examples.labelled(_expression)
    unsmiling, _ = examples.labelled(lambda sample: True if sample.face.get("smile") is False else None)
    decisions = decide(svm, unsmiling)
    decisions[:, _SMILE] = -np.inf
    return np.concatenate([features, unsmiling]), np.concatenate([classes, decisions.argmax(1)])


class PoseTrainer:
    """The pose SVM reads the start network's angles and the polar landmarks, so it can run on every frame."""

    def __init__(self, bundle: Bundle, reposer: Reposer) -> None:
        self._mean_shape = bundle.arrays("appearance")["mean_shape"]
        self._align = StartShape(bundle).align
        self._reposer = reposer

    def train(self, rng: Generator, examples: Examples) -> Svm:
        """Each face also comes turned a little and with its mouth open, or a talker would seem to nod."""
        shapes, guesses, angles = _with_angles(examples, _is_true_to_its_angles)
        turns = rng.normal(0, (6, 6, 0), angles.shape)
        moved = [
            self._reposer.move_shape(shape, yaw, pitch, rng.uniform(0, 1) ** 3, rng.uniform(0, 0.7))[0]
            for shape, (yaw, pitch, _) in zip(shapes, turns, strict=True)
        ]
        # The network knows these faces, so its guesses are made as poor as they are on new ones.
        guesses = np.concatenate([guesses, guesses + _NOTICED * turns[:, :2]])
        guesses += rng.normal(0, _GUESS_NOISE, guesses.shape)
        shapes, angles = np.concatenate([shapes, moved]), np.concatenate([angles, angles + turns])
        angles[:, 2] -= affine_degrees(self._align(shapes))
        return train_regressor(rng, _POSE_RECIPE, self._features(guesses, shapes), angles, margin=1)

    def sigmoids(self, svm: Svm, held_out: Examples) -> dict[str, Array]:
        """From measured angles alone. Those of `pointing04` are only where people were told to look."""
        shapes, guesses, angles = _with_angles(held_out, lambda sample: sample.set == "genki")
        yaws, pitches, _ = decide(svm, self._features(guesses, shapes)).T
        return {
            "yaw": band_sigmoids(yaws, angles[:, 0], YAW_EDGES),
            "pitch": band_sigmoids(pitches, angles[:, 1], PITCH_EDGES),
        }

    def _features(self, guesses: Array, shapes: Array) -> Array:
        features = np.empty((len(shapes), len(self._mean_shape)), np.float32)
        for shape, row in zip(shapes, features, strict=True):
            polar(to_tangent_space(shape.ravel(), self._mean_shape), self._mean_shape, row)
        return np.hstack([guesses, features], dtype=np.float32)


def _is_true_to_its_angles(sample: Sample) -> bool:
    """Told to look far away, people turn their eyes as well as their heads."""
    return sample.set != "pointing04" or (abs(sample.face["pitch"]) <= 30 and abs(sample.face["yaw"]) <= 45)


def _with_angles(examples: Examples, wanted: Callable[[Sample], bool]) -> tuple[Array, Array, Array]:
    """Shapes, the start network's guesses, and yaw, pitch and roll.

    `pointing04` counts as level. `aflw2000` composes its angles in another order, so only its yaw is of use.
    """
    rows = [row for row, sample in enumerate(examples.samples) if wanted(sample)]
    angles = np.array(
        [[examples.samples[row].face.get(name, 0) for name in ("yaw", "pitch", "roll")] for row in rows], float
    )
    angles[[examples.samples[row].set == "aflw2000" for row in rows], 1:] = np.nan
    return examples.faces.shapes[rows], examples.faces.turns[rows], angles
