"""The whole fit of a batch of faces, in one compiled call."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.appearance import Appearance, deformation, encode, pack, polar, to_tangent_space
from mien.kernels.compile import inlined, kernel
from mien.kernels.frames import into_patch, out_of_patch
from mien.kernels.gradients import Ridge, orientation_maps, point_features, regress
from mien.kernels.linear import dot, project
from mien.kernels.search import Search, search

PATCH = 128

# The columns of `quality`.
SIMILARITY, DEFORMATION, CORRECTION, EVALUATIONS, QUALITIES = range(5)


class Signing(NamedTuple):
    """Maps gradient histograms to a unit vector that changes little between views of one person."""

    weights: Array  # (length, histogram features) int8
    offsets: Array  # (length,)


class FitModel(NamedTuple):
    ridge: Ridge
    appearance: Appearance
    plan: Search
    signing: Signing


@kernel
def fit_patches(
    ridge: Ridge,
    appearance: Appearance,
    plan: Search,
    signing: Signing,
    patches: Array,
    frames: Array,
    starts: Array,
    sign: bool,
) -> tuple[Array, Array, Array, Array]:
    """Fit (n, landmarks, 2) start shapes, given the frames aligned to them and those frames' crops.

    Returns the shapes; the polar landmarks followed by the coefficients; the quality measures; and the signatures.
    """
    return fit_with(search, plan, ridge, appearance, plan, signing, patches, frames, starts, sign)


@inlined
def fit_with(
    optimise: Callable[[Any, Array, Array], int],
    guide: Any,
    ridge: Ridge,
    appearance: Appearance,
    plan: Search,
    signing: Signing,
    patches: Array,
    frames: Array,
    starts: Array,
    sign: bool,
) -> tuple[Array, Array, Array, Array]:
    """`fit_patches`, with `optimise(guide, patch, shape)` as its search."""
    count, side, size = len(patches), patches.shape[1], len(appearance.mean_shape)
    shapes, quality = np.empty_like(starts), np.zeros((count, QUALITIES), np.float32)
    features = np.empty((count, size + len(appearance.deviations)), np.float32)
    signatures = np.empty((count, len(signing.offsets) * sign), np.float32)
    for face in range(count):
        patch, start = patches[face], into_patch(frames[face], starts[face], side)
        maps, shape = orientation_maps(patch), start.copy()
        regress(ridge, maps, shape)
        if plan.settings[1] > 0:
            found = shape.copy()
            quality[face, EVALUATIONS] = optimise(guide, patch, found)
            if deformation(to_tangent_space(found, appearance.mean_shape)) <= plan.most_deformation[0]:
                shape = found
        out_of_patch(frames[face], shape, side, shapes[face])

        aligned = to_tangent_space(shape, appearance.mean_shape)
        polar(aligned, appearance.mean_shape, features[face])
        coefficients, quality[face, SIMILARITY] = encode(appearance, pack(patch), shape)
        for mode in range(len(coefficients)):
            features[face, size + mode] = coefficients[mode]
        quality[face, DEFORMATION] = deformation(aligned)
        for index in range(size):
            quality[face, CORRECTION] += abs(shape[index] - start[index]) / size
        if sign:
            _sign(signing, point_features(maps, shape, ridge.points, ridge.spacings[0]), signatures[face])
    return shapes, features, quality, signatures


@kernel
def _sign(signing: Signing, histograms: Array, signature: Array) -> None:
    projected = project(signing.weights, histograms)
    for index in range(len(signature)):
        projected[index] += signing.offsets[index]
    length = np.sqrt(dot(projected, projected)) + 1e-9
    for index in range(len(signature)):
        signature[index] = projected[index] / length
