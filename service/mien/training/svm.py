"""Support vector machines, trained in scikit-learn and exported as arrays (thesis 6.1.3).

Thousands of support vectors would cost more than the whole fit. So a few are drawn at random (Nyström's method), and a
linear machine is trained on the kernel values with those.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC, LinearSVR

from mien.geometry import Array
from mien.kernels.svm import Svm, decide, expand


class Recipe(NamedTuple):
    blocks: Sequence[tuple[int, float]]  # each run of features' length, and its share of the kernel's distance
    cost: float  # the SVM's C
    vectors: int = 192


def train_classifier(
    rng: Generator, recipe: Recipe, features: Array, classes: Array, weights: Array | None = None
) -> Svm:
    """One machine per class against the rest; a single one for two classes. `weights` say how much each face counts."""
    svm, mapped, whitening = _kernel_map(rng, recipe, features)
    machine = LinearSVC(C=recipe.cost, dual=False, intercept_scaling=3, tol=1e-3).fit(mapped, classes, weights)
    return with_outputs(svm, machine.coef_ @ whitening, machine.intercept_)


def train_regressor(rng: Generator, recipe: Recipe, features: Array, values: Array, margin: float) -> Svm:
    """One machine for each column of (n, outputs) values, of which NaN is unknown. Misses within `margin` are free."""
    svm, mapped, whitening = _kernel_map(rng, recipe, features)
    middles = np.nanmedian(values, 0)
    machine = LinearSVR(C=recipe.cost, epsilon=margin, tol=1e-3, max_iter=5000, random_state=0)
    machines = [
        clone(machine).fit(mapped[known], column[known])
        for column, known in zip((values - middles).T, np.isfinite(values).T, strict=True)
    ]
    slopes, bias = np.stack([m.coef_ for m in machines]), np.concatenate([m.intercept_ for m in machines])
    return with_outputs(svm, slopes @ whitening, bias + middles)


def calibrate(svm: Svm, features: Array, classes: Array, weights: Array | None = None) -> Svm:
    """Platt scaling on held-out faces, folded into the weights. The outputs become one logit per class."""
    platt = LogisticRegression(C=10, max_iter=2000).fit(decide(svm, features), classes, weights)
    slopes, offsets = platt.coef_, platt.intercept_
    if len(slopes) == 1:
        slopes, offsets = np.vstack([0 * slopes, slopes]), np.append(0, offsets)
    return with_outputs(svm, slopes @ svm.weights, slopes @ svm.bias + offsets)


def band_sigmoids(estimates: Array, truths: Array, edges: Sequence[float], spreads: Array | float = 1) -> Array:
    """For each edge, the slope and offset of the logit that the truth lies above it, as `Bands` reads them."""
    inputs = np.column_stack([estimates / spreads, np.ones(len(estimates)) / spreads])
    platt = LogisticRegression(C=1e3, fit_intercept=False, max_iter=2000)
    return np.array([platt.fit(inputs, truths > edge).coef_[0].copy() for edge in edges])


def linear_machine(weights: Array) -> Svm:
    """One that multiplies the leading features by (outputs, features) weights. Its one support vector has no say."""
    zeros = np.zeros(weights.shape[1], np.float32)
    svm = Svm(zeros, zeros + 1, zeros[None], zeros, zeros)
    return with_outputs(svm, np.pad(weights, ((0, 0), (0, 1))), np.zeros(len(weights)))


def linear_probability(features: Array, truths: Array) -> Svm:
    """A logistic regression, as a machine with no support vectors."""
    mean, gain = features.mean(0), 1 / np.where(features.std(0) > 0, features.std(0), 1)
    logistic = LogisticRegression().fit((features - mean) * gain, truths)
    return with_outputs(Svm(mean, gain, features[:0], mean, mean), logistic.coef_, logistic.intercept_)


def _kernel_map(rng: Generator, recipe: Recipe, features: Array) -> tuple[Svm, Array, Array]:
    """A machine without weights; the features in its kernel's space; and the map from `expand` to that space."""
    gains, first = [], 0
    for length, share in recipe.blocks:
        gains += [np.sqrt(share / features[:, first : first + length].var(0).sum())] * length
        first += length
    mean, gain = features[:, :first].mean(0), np.array(gains, np.float32)
    chosen = features[rng.choice(len(features), min(recipe.vectors, len(features)), replace=False)]
    svm = Svm(mean, gain, (chosen[:, :first] - mean) * gain, np.empty((0, 0), np.float32), np.empty(0, np.float32))
    values, vectors = np.linalg.eigh(expand(svm, chosen)[:, first:].astype(float))
    whitening = np.eye(first + len(chosen))
    whitening[first:, first:] = vectors / np.sqrt(np.maximum(values, 1e-3)) @ vectors.T
    return svm, expand(svm, features) @ whitening, whitening


def with_outputs(svm: Svm, weights: Array, bias: Array) -> Svm:
    return svm._replace(weights=np.ascontiguousarray(weights, np.float32), bias=bias.astype(np.float32))
