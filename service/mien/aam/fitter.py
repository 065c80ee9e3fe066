"""From start shapes to fitted faces: two ridge stages, the search, and the measures of the result."""

from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np

from mien.bundle import Bundle
from mien.effort import expect
from mien.faces import Faces
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.appearance import Appearance
from mien.kernels.backend import CPU, Fit
from mien.kernels.fit import EVALUATIONS, PATCH, Embedder, FitModel
from mien.kernels.gradients import Ridge
from mien.kernels.search import Search

Algorithm = Callable[[FitModel], Fit]

_SECONDS_A_FACE = 0.0006  # with the classifiers that follow


class Fitter:
    def __init__(self, bundle: Bundle, algorithm: Algorithm = CPU.fitter) -> None:
        ridge, appearance, search, embedder = map(bundle.arrays, ("ridge", "appearance", "search", "signing"))
        self.appearance, self.search = Appearance(**appearance), Search.from_arrays(search)
        self.model = FitModel(Ridge(**ridge), self.appearance, self.search, Embedder(**embedder))
        self._fit = algorithm(self.model)

    def using(self, algorithm: Algorithm) -> Self:
        other = copy(self)
        other._fit = algorithm(self.model)
        return other

    def __call__(self, picture: Pyramid, starts: Faces, embed: bool = False) -> Faces:
        expect(_SECONDS_A_FACE * len(starts))
        patches = picture.crops(starts.affines, PATCH)
        shapes, features, quality, embeddings = self._fit(patches, starts.affines, starts.shapes, embed)
        return starts.having(
            shapes=shapes,
            aam_shapes=shapes,
            patch_affines=starts.affines,
            features=features,
            quality=quality,
            embeddings=embeddings,
        )


def without_search(model: FitModel) -> Fit:
    """An algorithm that stops after the ridge stages."""
    return CPU.fitter(model._replace(plan=model.plan._replace(budget=0)))


def evidence(faces: Faces) -> Array:
    """What speaks for and against each fit, as (n, 7)."""
    guesses = faces.face_logits[:, None], faces.log_errors[:, None], faces.turns**2
    return np.concatenate([*guesses, faces.quality[:, :EVALUATIONS]], 1)
