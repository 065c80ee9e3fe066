"""Lays out the simplex search: which axes it moves along, how far, and which pixels it looks at."""

import numpy as np
from scipy import linalg

from mien.geometry import Array
from mien.kernels.appearance import Appearance, deformation, locate, to_tangent_space
from mien.kernels.gradients import Ridge, orientation_maps, regress
from mien.kernels.search import Search, relief
from mien.training.appearance import pose_directions, principal_components, textures_of
from mien.training.views import Views

_MODES, _AXES, _PIXELS, _TEXTURE_MODES = 20, 8, 1100, 56
_PULL, _BUDGET, _TOLERANCE, _FIRST_STEP = 0.1, 24, 1e-3, 0.15
# The typical error of a landmark that the model's modes should not try to explain, in square patch pixels.
_UNEXPLAINED = 4.0
_SLOPE_FACES = 300


def plan_search(model: Appearance, ridge: Ridge, views: Views) -> Search:
    pixels = slice(None, None, max(round(len(model.corners) / _PIXELS), 1))
    corners, barycentric = model.corners[pixels].copy(), model.barycentric[pixels].copy()
    patches, truths = np.stack([relief(patch) for patch in views.patches]), (views.truths - 0.5) / 2
    textures = textures_of(patches, truths, corners, barycentric)

    # Keep the mixtures of parameters that the picture says most about.
    shape_moves, texture_moves = _typical_moves(model, views, _errors_left(ridge, views))
    few = patches[:_SLOPE_FACES], truths[:_SLOPE_FACES]
    slopes = np.stack(
        [
            textures_of(few[0], few[1] + step, corners, barycentric)
            - textures_of(few[0], few[1] - step, corners, barycentric)
            for step in shape_moves / 4
        ]
    ).reshape(len(shape_moves), -1)
    axes = np.linalg.eigh(slopes @ slopes.T)[1][:, ::-1][:, :_AXES].T
    shape_moves, texture_moves = axes @ shape_moves, axes @ texture_moves

    places = np.stack([locate(move / 2, corners, barycentric).ravel() for move in shape_moves])
    deformations = [deformation(to_tangent_space(shape, model.mean_shape)) for shape in views.truths]
    return Search(
        corners=corners,
        barycentric=barycentric,
        mean_texture=textures.mean(0),
        texture_basis=principal_components(textures - textures.mean(0), _TEXTURE_MODES)[0],
        shape_moves=shape_moves,
        pixel_moves=np.hstack([places, texture_moves[:, pixels]]),
        simplex=_FIRST_STEP * np.eye(len(axes) + 1, len(axes), dtype=np.float32),
        settings=np.array([_PULL, _BUDGET, _TOLERANCE], np.float32),
        most_deformation=np.array([max(deformations)], np.float32),
    )


def _errors_left(ridge: Ridge, views: Views) -> Array:
    """What the ridge stages leave for the search to find, on all but the worst faces."""
    shapes = views.starts.copy()
    for patch, shape in zip(views.patches, shapes, strict=True):
        regress(ridge, orientation_maps(patch), shape)
    errors = views.truths - shapes
    return errors[errors.std(1) < np.percentile(errors.std(1), 90)]


def _typical_moves(model: Appearance, views: Views, errors: Array) -> tuple[Array, Array]:
    """Steps in pose and appearance coefficients that are as large as the errors: their effect on shape and texture."""
    pose = pose_directions(model.mean_shape.reshape(-1, 2))
    size = np.median(views.truths @ model.mean_shape)
    deviations = model.deviations[:_MODES, None]
    shapes = np.vstack([pose, size * deviations * model.shape_basis[:_MODES] / model.shape_weight], dtype=float)
    textures = np.vstack([np.zeros((4, len(model.mean_texture))), deviations * model.texture_basis[:_MODES]])
    prior = _UNEXPLAINED * np.diag([0] * 4 + [1] * len(deviations))
    steps = linalg.sqrtm(np.cov(np.linalg.solve(shapes @ shapes.T + prior, shapes @ errors.T))).real
    return (steps @ shapes).astype(np.float32), (steps @ textures).astype(np.float32)
