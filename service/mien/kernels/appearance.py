"""Warping a face to the mean shape, and reading its appearance coefficients (thesis 4.1 to 4.3)."""

from typing import NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import inlined, kernel
from mien.kernels.linear import dot, project

# Equation 5.96 is meant for textures that keep their brightness. Every texture is given this one, in units of its
# contrast and typical of a lit face, so that the measure does not depend on exposure.
BRIGHTNESS = 3.0
POWER = 30
MOST_DEVIATIONS = 3.0


class Appearance(NamedTuple):
    """The combined model. Stacked side by side, the two bases have orthonormal rows."""

    mean_shape: Array  # (2 × landmarks,) centred, of unit norm
    mean_texture: Array  # (pixels,)
    shape_basis: Array  # (modes, 2 × landmarks)
    texture_basis: Array  # (modes, pixels)
    shape_weight: Array  # (1,) makes the shape's variance equal to the texture's (equation 4.21)
    deviations: Array  # (modes,)
    corners: Array  # (pixels, 3) the landmarks at the corners of each pixel's triangle
    barycentric: Array  # (pixels, 3)
    texture_gram: Array  # (modes, modes) texture_basis @ texture_basis.T
    mean_overlap: Array  # (modes,) texture_basis @ mean_texture


@kernel
def pack(patch: Array) -> Array:
    """Each pixel of a square patch with its neighbours to the right and below, so that one load fetches all four."""
    side, flat = len(patch), patch.reshape(-1)
    right, below, diagonal = flat[1:], flat[side:], flat[side + 1 :]
    quads = np.zeros(patch.size, np.uint32)
    for index in range(len(diagonal)):
        quads[index] = flat[index] | right[index] << 8 | below[index] << 16 | diagonal[index] << 24
    return quads.reshape(side, side)


@kernel
def sample(quads: Array, xs: Array, ys: Array, fetched: Array, greys: Array) -> None:
    """Bilinear samples of a packed patch, clamped to it whatever the coordinates, NaN included.

    Only the middle loop cannot use vector instructions, which is why there are three. `fetched` is scratch space.
    """
    side, flat = np.int32(len(quads)), quads.reshape(-1)
    limit = np.float32(side - 1.001)
    for index in range(len(greys)):
        fetched[index] = np.int32(_clamp(ys[index], limit)) * side + np.int32(_clamp(xs[index], limit))
    for index in range(len(greys)):
        fetched[index] = flat[fetched[index]]
    for index in range(len(greys)):
        x, y, quad = _clamp(xs[index], limit), _clamp(ys[index], limit), fetched[index]
        across, down = x - np.floor(x), y - np.floor(y)
        a, b, c, d = _byte(quad, 0), _byte(quad, 8), _byte(quad, 16), _byte(quad, 24)
        upper, lower = a + across * (b - a), c + across * (d - c)
        greys[index] = upper + down * (lower - upper)


@inlined
def _clamp(value: np.float32, limit: np.float32) -> np.float32:
    value = value if value > 0 else np.float32(0)
    return value if value < limit else limit


@inlined
def _byte(quad: np.uint32, shift: int) -> np.float32:
    return np.float32(np.int32(quad >> shift & 255))


@kernel
def locate(shape: Array, corners: Array, barycentric: Array) -> Array:
    """Where each pixel of the texture lies when the mesh takes a shape, as (2, pixels)."""
    places = np.empty((2, len(corners)), np.float32)
    points = shape.reshape(-1, 2)
    for pixel in range(len(corners)):
        a, b, c = corners[pixel, 0], corners[pixel, 1], corners[pixel, 2]
        u, v, w = barycentric[pixel, 0], barycentric[pixel, 1], barycentric[pixel, 2]
        places[0, pixel] = u * points[a, 0] + v * points[b, 0] + w * points[c, 0]
        places[1, pixel] = u * points[a, 1] + v * points[b, 1] + w * points[c, 1]
    return places


@kernel
def normalise(texture: Array) -> None:
    """Remove brightness and contrast. A flat texture stays flat."""
    total, energy = np.float32(0), np.float32(0)
    for pixel in range(len(texture)):
        total += texture[pixel]
    mean = total / np.float32(len(texture))
    for pixel in range(len(texture)):
        texture[pixel] -= mean
        energy += texture[pixel] * texture[pixel]
    gain = np.float32(1 / np.sqrt(energy / len(texture) + 1))
    for pixel in range(len(texture)):
        texture[pixel] *= gain


@kernel
def warp(quads: Array, shape: Array, corners: Array, barycentric: Array) -> Array:
    """The shape-free texture of the face in a packed patch, in grey levels."""
    places, texture = locate(shape, corners, barycentric), np.empty(len(corners), np.float32)
    sample(quads, places[0], places[1], np.empty(len(corners), np.uint32), texture)
    return texture


@kernel
def to_tangent_space(shape: Array, mean_shape: Array) -> Array:
    """Remove position, size and rotation, so that what differs from the mean shape is orthogonal to it."""
    count = len(shape) // 2
    centre_x, centre_y, along, around = 0.0, 0.0, 0.0, 0.0
    for point in range(count):
        x, y, mean_x, mean_y = shape[2 * point], shape[2 * point + 1], mean_shape[2 * point], mean_shape[2 * point + 1]
        centre_x, centre_y = centre_x + x / count, centre_y + y / count
        along, around = along + x * mean_x + y * mean_y, around + y * mean_x - x * mean_y
    norm = along * along + around * around + 1e-12
    aligned = np.empty(len(shape), np.float32)
    for point in range(count):
        x, y = shape[2 * point] - centre_x, shape[2 * point + 1] - centre_y
        aligned[2 * point], aligned[2 * point + 1] = (along * x + around * y) / norm, (along * y - around * x) / norm
    return aligned


@kernel
def encode(model: Appearance, quads: Array, shape: Array) -> tuple[Array, float]:
    """A face's coefficients in standard deviations, and its texture similarity (5.5.2)."""
    texture = warp(quads, shape, model.corners, model.barycentric)
    normalise(texture)
    aligned = to_tangent_space(shape, model.mean_shape)
    texture_part, shape_part = project(model.texture_basis, texture), project(model.shape_basis, aligned)
    coefficients, plausible = np.empty_like(texture_part), np.empty_like(texture_part)
    for mode in range(len(coefficients)):
        amount = model.shape_weight[0] * shape_part[mode] + texture_part[mode] - model.mean_overlap[mode]
        coefficients[mode] = amount / model.deviations[mode]
        plausible[mode] = min(max(coefficients[mode], -MOST_DEVIATIONS), MOST_DEVIATIONS) * model.deviations[mode]

    # Both products with the synthesis follow from the projection, so it need not be drawn.
    shared = dot(texture, model.mean_texture) + dot(plausible, texture_part)
    energy = dot(model.mean_texture, model.mean_texture) + 2 * dot(plausible, model.mean_overlap)
    energy += dot(plausible, project(model.texture_gram, plausible))
    return coefficients, similarity(shared / np.sqrt(len(texture) * energy))


@kernel
def similarity(correlation: float) -> float:
    """Equation 5.96, from the correlation of two textures."""
    return ((BRIGHTNESS**2 + correlation) / (BRIGHTNESS**2 + 1)) ** POWER


@kernel
def deformation(aligned: Array) -> float:
    """How far a shape in tangent space is from the mean: 0 for the mean itself, towards 1 for no face (5.5.2)."""
    # Its product with the mean is 1, so the cosine between them is the inverse of its norm.
    return 1 - max(float(dot(aligned, aligned)), 1.0) ** (-POWER / 2)


@kernel
def polar(aligned: Array, mean_shape: Array, features: Array) -> None:
    """Each landmark's distance from the centroid, and how far it has turned about it (6.1.2).

    The turn is given as radius × sine. The angle itself would jump when the nose passes the centroid.
    """
    for index in range(0, len(aligned), 2):
        x, y, mean_x, mean_y = aligned[index], aligned[index + 1], mean_shape[index], mean_shape[index + 1]
        features[index] = np.sqrt(x * x + y * y)
        features[index + 1] = (y * mean_x - x * mean_y) / np.sqrt(mean_x * mean_x + mean_y * mean_y)
