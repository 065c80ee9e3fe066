"""Trains the pose SVM. It reads the start network's angles and the polar landmarks, so it can run on every affine."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mien.classifiers.labels import PITCH_EDGES, YAW_EDGES
from mien.geometry import Aligner, Array, frame_degrees
from mien.kernels.appearance import polar, to_tangent_space
from mien.kernels.svm import Svm, decide
from mien.training.examples import Examples
from mien.training.reposing import Reposer
from mien.training.svm import Recipe, band_sigmoids, train_regressor

_RECIPE = Recipe([(2, 0.3), (136, 0.6)], cost=15, vectors=160)
_GUESS_NOISE = 1.5
# The share of a made-up turn, in yaw and pitch, that the network notices when hair and neck stay as they were.
_NOTICED = np.array([0.6, 0.25])


class PoseTrainer:
    def __init__(self, mean_shape: Array, align: Aligner, reposer: Reposer) -> None:
        self._mean_shape, self._align, self._reposer = mean_shape, align, reposer

    def train(self, rng: Generator, examples: Examples) -> Svm:
        """Each face also comes turned a little and with its mouth open, or a talker would seem to nod."""
        shapes, guesses, angles = _labelled(examples, lambda face: "roll" in face or abs(face.get("pitch", 90)) <= 30)
        turns = rng.normal(0, (6, 6, 0), angles.shape)
        moved = [
            self._reposer.move_shape(shape, yaw, pitch, rng.uniform(0, 1) ** 3, rng.uniform(0, 0.7))[0]
            for shape, (yaw, pitch, _) in zip(shapes, turns, strict=True)
        ]
        # The network knows these faces, so its guesses are made as poor as they are on new ones.
        guesses = np.concatenate([guesses, guesses + _NOTICED * turns[:, :2]]) + rng.normal(
            0, _GUESS_NOISE, (2 * len(turns), 2)
        )
        shapes, angles = np.concatenate([shapes, moved]), np.concatenate([angles, angles + turns])
        angles[:, 2] -= frame_degrees(self._align(shapes))
        return train_regressor(rng, _RECIPE, self._features(guesses, shapes), angles, margin=1)

    def sigmoids(self, svm: Svm, held_out: Examples) -> dict[str, Array]:
        """From measured angles alone. Those of `pointing04` are only where people were told to look."""
        shapes, guesses, angles = _labelled(held_out, lambda face: "roll" in face)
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


def _labelled(examples: Examples, wanted: Callable[[dict], bool]) -> tuple[Array, Array, Array]:
    """Shapes, the start network's guesses, and yaw, pitch and roll. `pointing04` counts as level."""
    faces = {row: sample.face for row, sample in enumerate(examples.samples) if wanted(sample.face)}
    angles = [[face.get(name, 0) for name in ("yaw", "pitch", "roll")] for face in faces.values()]
    return examples.shapes[list(faces)], examples.turns[list(faces)], np.array(angles, float)
