"""Trains the ridge stages that refine the start shape."""

import numpy as np
from numpy.random import Generator
from scipy import linalg

from mien.geometry import Array
from mien.kernels.gradients import Ridge, orientation_maps, point_features
from mien.training.progress import progress
from mien.training.settings import RIDGE
from mien.training.views import Views

_POINTS = np.r_[
    0:17:2, 17, 19, 21, 22, 24, 26, 28, 30, 31, 33, 35, 36, 37, 39, 40, 42, 44, 45, 47, 48, 50, 52, 54, 57, 62, 66
]


def spread_points(template: Array) -> Array:
    """For any scheme: as many landmarks as are looked round in iBUG's, each the furthest from those before it."""
    apart = np.linalg.norm(template[:, None] - template, axis=2)
    chosen = [0]
    while len(chosen) < min(len(_POINTS), len(template)):
        chosen.append(int(apart[chosen].min(0).argmax()))
    return np.sort(chosen)


def train_ridge(rng: Generator, views: Views, points: Array = _POINTS) -> Ridge:
    """`points` are the landmarks to look round."""
    errors = views.starts - views.truths
    shapes = views.starts + RIDGE.borrowed_error * rng.permutation(errors * _inlier_weights(errors) ** 2)
    stages = []
    for spacing in RIDGE.spacings:
        pairs = progress(list(zip(views.patches, shapes, strict=True)), "Gradient histograms")
        features = np.stack([point_features(orientation_maps(patch), shape, points, spacing) for patch, shape in pairs])
        weights, offsets, moves = _reduced_rank_ridge(features, views.truths - shapes)
        shapes = shapes + features @ weights.T @ moves + offsets
        stages.append((weights, offsets, moves))
    weights, offsets, moves = (np.stack(part).astype(np.float32) for part in zip(*stages, strict=True))
    return Ridge(points, np.array(RIDGE.spacings, np.float32), weights.astype(np.int8), offsets, moves)


def _inlier_weights(errors: Array) -> Array:
    return np.sqrt(RIDGE.outlier / np.maximum(errors.std(1, keepdims=True), RIDGE.outlier))


def _reduced_rank_ridge(features: Array, targets: Array) -> tuple[Array, Array, Array]:
    """`targets ≈ features @ weights.T @ moves + offsets`. The low rank makes a stage three times cheaper."""
    importance = _inlier_weights(targets) ** 2
    mean, mean_target = features.mean(0), np.average(targets, 0, importance[:, 0])
    centred = (features - mean) * importance
    gram = centred.T @ centred
    cross = centred.T @ ((targets - mean_target) * importance)
    penalty = RIDGE.penalty * len(features) * np.eye(len(gram), dtype=np.float32)
    full = linalg.solve(gram + penalty, cross, assume_a="pos")
    moves = np.linalg.eigh(full.T @ gram @ full)[1][:, -RIDGE.moves :].T
    weights = moves @ full.T
    units = np.abs(weights).max(1, keepdims=True) / 127
    weights, moves = (weights / units).round(), moves * units
    return weights, mean_target - mean @ weights.T @ moves, moves
