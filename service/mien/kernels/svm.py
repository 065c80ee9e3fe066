"""Decisions of a support vector machine with a reduced set of support vectors."""

from typing import NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import kernel
from mien.kernels.linear import dot


class Svm(NamedTuple):
    """Its kernel is a linear one plus a Gaussian one. It reads the leading `len(mean)` features."""

    mean: Array  # (features,)
    gain: Array  # (features,) scales them so that the Gaussian's width is 1
    vectors: Array  # (support vectors, features)
    weights: Array  # (outputs, features + support vectors)
    bias: Array  # (outputs,)


@kernel
def expand(svm: Svm, features: Array) -> Array:
    """(n, features) to the scaled features followed by their kernel value with each support vector."""
    size = len(svm.mean)
    expanded = np.empty((len(features), size + len(svm.vectors)), np.float32)
    for face in range(len(features)):
        row = expanded[face]
        for index in range(size):
            row[index] = (features[face, index] - svm.mean[index]) * svm.gain[index]
        for support in range(len(svm.vectors)):
            vector, distance = svm.vectors[support], np.float32(0)
            for index in range(size):
                distance += (row[index] - vector[index]) * (row[index] - vector[index])
            row[size + support] = np.exp(-distance)
    return expanded


@kernel
def decide(svm: Svm, features: Array) -> Array:
    """(n, features) to (n, outputs)."""
    expanded = expand(svm, features)
    decisions = np.empty((len(features), len(svm.bias)), np.float32)
    for face in range(len(features)):
        for output in range(len(svm.bias)):
            decisions[face, output] = dot(svm.weights[output], expanded[face]) + svm.bias[output]
    return decisions
