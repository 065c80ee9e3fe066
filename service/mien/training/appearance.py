"""Builds the appearance model, by PCA (thesis chapter 4) or by NMF (5.2)."""

import warnings

import numpy as np
from scipy.spatial import Delaunay
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import randomized_svd

from mien.aam.shape import align_all, procrustes_mean
from mien.geometry import Array
from mien.kernels.appearance import Appearance, normalise, pack, warp
from mien.training.settings import APPEARANCE, AppearanceSettings

_NMF_ROUNDS = 60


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
    pairs = zip(patches, shapes, strict=True)
    textures = np.stack([warp(pack(patch), shape, corners, barycentric) for patch, shape in pairs])
    for texture in textures:
        normalise(texture)
    return textures


def train_appearance(
    patches: Array, shapes: Array, settings: AppearanceSettings = APPEARANCE
) -> tuple[Appearance, Array]:
    """The model of square grey patches and the flat shapes in them, and its triangles."""
    points = shapes.reshape(len(shapes), -1, 2)
    mean_shape = procrustes_mean(points)
    triangles, corners, barycentric = triangulate(mean_shape, settings.texture_width)
    shape_changes = (align_all(points, mean_shape) - mean_shape).reshape(shapes.shape)
    textures = textures_of(patches, shapes, corners, barycentric)
    mean_texture = textures.mean(0)
    texture_changes = textures - mean_texture

    pose = pose_directions(mean_shape)
    shape_count = min(settings.shape_modes, shapes.shape[1] - len(pose))
    shape_amounts, shape_modes = _factorise(shape_changes, shape_count, settings.method)
    texture_amounts, texture_modes = _factorise(texture_changes, settings.texture_modes, settings.method)
    weight = np.linalg.norm(texture_amounts @ texture_modes) / np.linalg.norm(shape_amounts @ shape_modes)
    _, combined = _factorise(
        np.hstack([weight * shape_amounts, texture_amounts]), settings.combined_modes, settings.method
    )
    shape_part, texture_part = np.hsplit(combined, [len(shape_modes)])

    # NMF's parts overlap, and they move pose and brightness too. The fit reads coefficients by projection, so it gets
    # the nearest orthonormal basis without those. PCA's basis passes unchanged.
    shape_basis, texture_basis = shape_part @ shape_modes, texture_part @ texture_modes
    shape_basis -= shape_basis @ np.linalg.pinv(pose) @ pose
    texture_basis -= texture_basis.mean(1, keepdims=True)
    left, _, right = np.linalg.svd(np.hstack([shape_basis, texture_basis]), full_matrices=False)
    basis = left @ right
    deviations = (np.hstack([weight * shape_changes, texture_changes]) @ basis.T).std(0)
    order = np.argsort(-deviations)
    shape_basis, texture_basis = map(np.ascontiguousarray, np.hsplit(basis[order], [shapes.shape[1]]))
    model = Appearance(
        mean_shape=mean_shape.ravel(),
        mean_texture=mean_texture,
        shape_basis=shape_basis,
        texture_basis=texture_basis,
        shape_weight=np.array([weight], np.float32),
        deviations=deviations[order],
        corners=corners,
        barycentric=barycentric,
        texture_gram=texture_basis @ texture_basis.T,
        mean_overlap=texture_basis @ mean_texture,
    )
    return model, triangles


def pose_directions(mean_shape: Array) -> Array:
    """How scaling, turning and the two shifts move an (n, 2) shape, as (4, 2n)."""
    still = 0 * mean_shape
    directions = [mean_shape, mean_shape[:, ::-1] * (-1, 1), still + np.array([1, 0]), still + np.array([0, 1])]
    return np.array(directions, np.float32).reshape(4, -1)


def _factorise(centred: Array, count: int, method: str) -> tuple[Array, Array]:
    """Centred amounts and unit modes whose product is near the centred rows. Few rows allow fewer modes."""
    count = min(count, len(centred) - 1, centred.shape[1])
    if method == "pca":
        modes, _ = principal_components(centred, count)
        return centred @ modes.T, modes
    nmf = NMF(count, init="nndsvd", max_iter=_NMF_ROUNDS, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # later rounds gain next to nothing
        amounts = nmf.fit_transform((centred - centred.min(0)) / centred.std())  # it needs values from zero (5.2.2.1)
    lengths = np.linalg.norm(nmf.components_, axis=1)
    used = lengths * amounts.std(0) > 0
    amounts = (amounts - amounts.mean(0)) * lengths * centred.std()
    return amounts[:, used], nmf.components_[used] / lengths[used, None]
