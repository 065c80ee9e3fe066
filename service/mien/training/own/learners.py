"""The ways to learn a column of labels. Each returns a bundle's parts, and can decide on other faces."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from mien.faces import Faces
from mien.geometry import Array
from mien.kernels.svm import Svm, decide
from mien.thesis.class_models import ClassModels
from mien.training.class_models import train_class_models
from mien.training.classifiers import DESCRIPTOR_LENGTH
from mien.training.settings import AppearanceSettings
from mien.training.svm import Recipe, linear_machine, train_classifier, train_regressor, with_outputs

# The decision for a class of which training saw nothing: below any other.
_NEVER = -3.0


class Learned(NamedTuple):
    svm: Svm
    class_models: ClassModels | None = None

    def decide(self, faces: Faces) -> Array:
        models = self.class_models
        return decide(self.svm, models.similarities(faces.patches, faces.patch_shapes) if models else faces.svm_inputs)


def learn_years(rng: Generator, faces: Faces, years: Array) -> Learned:
    return Learned(train_regressor(rng, _recipe(faces, cost=10), faces.svm_inputs, years[:, None], margin=1))


def learn_svm(rng: Generator, count: int, faces: Faces, classes: Array) -> Learned:
    """With a decision for each of `count` classes, of which a fold may lack some."""
    present = np.unique(classes)
    if len(present) == 1:
        return Learned(_for_all(linear_machine(np.zeros((1, 1))), present, count))
    svm = train_classifier(rng, _recipe(faces, cost=3), faces.svm_inputs, classes)
    if len(present) == 2:
        svm = with_outputs(svm, np.vstack([-svm.weights, svm.weights]), np.append(-svm.bias, svm.bias))
    return Learned(_for_all(svm, present, count))


def learn_class_models(settings: AppearanceSettings, count: int, faces: Faces, classes: Array) -> Learned:
    enough = np.bincount(classes)[classes] > 1
    models = train_class_models(
        faces.patches[enough], faces.patch_shapes[enough], list(map(str, classes[enough])), settings
    )
    present = np.array(models.labels, int)
    return Learned(_for_all(linear_machine(np.eye(len(present))), present, count), models)


def tempered(svm: Svm, decisions: Array, classes: Array) -> Svm:
    """Scaled to logits by held-out decisions. One factor needs few faces, and changes no answer."""
    # As in Platt's method, so few faces never prove certainty.
    doubt = 1 / (len(classes) + 2)
    targets = np.eye(decisions.shape[1])[classes] * (1 - doubt) + doubt / decisions.shape[1]
    best = minimize_scalar(lambda log: -(targets * log_softmax(np.exp(log) * decisions, 1)).sum(), bounds=(-5, 7))
    return with_outputs(svm, np.exp(best.x) * svm.weights, np.exp(best.x) * svm.bias)


def _recipe(faces: Faces, cost: float) -> Recipe:
    polar = faces.patch_shapes.shape[1]
    modes = faces.svm_inputs.shape[1] - polar - DESCRIPTOR_LENGTH
    return Recipe([(polar, 0.05), (modes, 0.15), (DESCRIPTOR_LENGTH, 0.3)], cost, vectors=128)


def _for_all(svm: Svm, present: Array, count: int) -> Svm:
    weights, bias = np.zeros((count, svm.weights.shape[1])), np.full(count, _NEVER)
    weights[present], bias[present] = svm.weights, svm.bias
    return with_outputs(svm, weights, bias)
