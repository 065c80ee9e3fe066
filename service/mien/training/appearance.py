"""Builds the appearance model (thesis chapter 4)."""

import numpy as np
from scipy.spatial import Delaunay
from sklearn.utils.extmath import randomized_svd

from mien.aam.shape import align_all, procrustes_mean
from mien.geometry import Array
from mien.kernels.appearance import Appearance, normalise, pack, warp

_TEXTURE_WIDTH = 54
_SHAPE_MODES, _TEXTURE_MODES, _COMBINED_MODES = 24, 100, 50


def triangulate(mean_shape: Array, width: int) -> tuple[Array, Array, Array]:
    """The Delaunay triangles of an (n, 2) shape; and the corners and weights of a grid's pixels inside them."""
    points = (mean_shape - mean_shape.min(0)) * (width - 1) / np.ptp(mean_shape[:, 0])
    mesh = Delaunay(points)
    rows, columns = np.indices((int(points[:, 1].max()) + 1, width)).reshape(2, -1)
    pixels = np.column_stack([columns, rows])
    owners = mesh.find_simplex(pixels)
    pixels, owners = pixels[owners >= 0], owners[owners >= 0]
    weights = np.einsum("pij,pj->pi", mesh.transform[owners, :2], pixels - mesh.transform[owners, 2])
    barycentric = np.column_stack([weights, 1 - weights.sum(1)]).astype(np.float32)
    return mesh.simplices, mesh.simplices[owners].astype(np.uint16), barycentric


def principal_components(centred: Array, count: int) -> tuple[Array, Array]:
    """The leading directions of centred rows, and the standard deviation along each."""
    _, singular, directions = randomized_svd(centred, count, random_state=0)
    return directions, singular / len(centred) ** 0.5


def textures_of(patches: Array, shapes: Array, corners: Array, barycentric: Array) -> Array:
    textures = np.stack(
        [warp(pack(patch), shape, corners, barycentric) for patch, shape in zip(patches, shapes, strict=True)]
    )
    for texture in textures:
        normalise(texture)
    return textures


def train_appearance(patches: Array, shapes: Array) -> tuple[Appearance, Array]:
    """The model of square patches and the flat shapes in them, and its triangles."""
    points = shapes.reshape(len(shapes), -1, 2)
    mean_shape = procrustes_mean(points)
    triangles, corners, barycentric = triangulate(mean_shape, _TEXTURE_WIDTH)
    shape_changes = (align_all(points, mean_shape) - mean_shape).reshape(shapes.shape)
    textures = textures_of(patches, shapes, corners, barycentric)
    mean_texture = textures.mean(0)
    texture_changes = textures - mean_texture

    shape_modes, shape_spread = principal_components(shape_changes, _SHAPE_MODES)
    texture_modes, texture_spread = principal_components(texture_changes, _TEXTURE_MODES)
    weight = np.linalg.norm(texture_spread) / np.linalg.norm(shape_spread)
    both = np.hstack([weight * shape_changes @ shape_modes.T, texture_changes @ texture_modes.T])
    combined, deviations = principal_components(both, _COMBINED_MODES)
    shape_basis, texture_basis = combined[:, :_SHAPE_MODES] @ shape_modes, combined[:, _SHAPE_MODES:] @ texture_modes
    model = Appearance(
        mean_shape=mean_shape.ravel(),
        mean_texture=mean_texture,
        shape_basis=shape_basis,
        texture_basis=texture_basis,
        shape_weight=np.array([weight], np.float32),
        deviations=deviations,
        corners=corners,
        barycentric=barycentric,
        texture_gram=texture_basis @ texture_basis.T,
        mean_overlap=texture_basis @ mean_texture,
    )
    return model, triangles
