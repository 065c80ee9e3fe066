"""The whole fit of a batch of faces, in one compiled call."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.affines import into_patch, out_of_patch
from mien.kernels.appearance import Appearance, deformation, encode, pack, polar, to_tangent_space
from mien.kernels.compile import inlined, kernel
from mien.kernels.gradients import Ridge, orientation_maps, point_features, regress
from mien.kernels.linear import dot, project
from mien.kernels.search import Search, search

PATCH = 128

# The columns of `quality`.
SIMILARITY, DEFORMATION, CORRECTION, EVALUATIONS, QUALITIES = range(5)


class Embedder(NamedTuple):
    """Maps gradient histograms to a unit vector that changes little between views of one person."""

    weights: Array  # (length, histogram features) int8
    offsets: Array  # (length,)


class FitModel(NamedTuple):
    ridge: Ridge
    appearance: Appearance
    plan: Search
    embedder: Embedder


@kernel
def fit_patches(
    ridge: Ridge,
    appearance: Appearance,
    plan: Search,
    embedder: Embedder,
    patches: Array,
    affines: Array,
    starts: Array,
    embed: bool,
) -> tuple[Array, Array, Array, Array]:
    """Fit (n, landmarks, 2) start shapes, given the affines aligned to them and those affines' crops.

    Returns the shapes; the polar landmarks followed by the coefficients; the quality measures; and the embeddings.
    """
    return fit_with(search, plan, ridge, appearance, plan, embedder, patches, affines, starts, embed)


@inlined
def fit_with(
    optimise: Callable[[Any, Array, Array], int],
    guide: Any,
    ridge: Ridge,
    appearance: Appearance,
    plan: Search,
    embedder: Embedder,
    patches: Array,
    affines: Array,
    starts: Array,
    embed: bool,
) -> tuple[Array, Array, Array, Array]:
    """`fit_patches`, with `optimise(guide, patch, shape)` as its search."""
    count, side, size = len(patches), patches.shape[1], len(appearance.mean_shape)
    shapes, quality = np.empty_like(starts), np.zeros((count, QUALITIES), np.float32)
    features = np.empty((count, size + len(appearance.deviations)), np.float32)
    embeddings = np.empty((count, len(embedder.offsets) * embed), np.float32)
    for face in range(count):
        patch, start = patches[face], into_patch(affines[face], starts[face], side)
        maps, shape = orientation_maps(patch), start.copy()
        regress(ridge, maps, shape)
        if plan.budget > 0:
            found = shape.copy()
            quality[face, EVALUATIONS] = optimise(guide, patch, found)
            if deformation(to_tangent_space(found, appearance.mean_shape)) <= plan.most_deformation:
                shape = found
        out_of_patch(affines[face], shape, side, shapes[face])

        aligned = to_tangent_space(shape, appearance.mean_shape)
        polar(aligned, appearance.mean_shape, features[face])
        coefficients, quality[face, SIMILARITY] = encode(appearance, pack(patch), shape)
        for mode in range(len(coefficients)):
            features[face, size + mode] = coefficients[mode]
        quality[face, DEFORMATION] = deformation(aligned)
        for index in range(size):
            quality[face, CORRECTION] += abs(shape[index] - start[index]) / size
        if embed:
            _embed(embedder, point_features(maps, shape, ridge.points, ridge.spacings[0]), embeddings[face])
    return shapes, features, quality, embeddings


@kernel
def _embed(embedder: Embedder, histograms: Array, embedding: Array) -> None:
    projected = project(embedder.weights, histograms)
    for index in range(len(embedding)):
        projected[index] += embedder.offsets[index]
    length = np.sqrt(dot(projected, projected)) + 1e-9
    for index in range(len(embedding)):
        embedding[index] = projected[index] / length
