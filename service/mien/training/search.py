"""Lays out the search: its axes, steps and pixels; and the Jacobian by which the predicted gradient steps."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import linalg

from mien.geometry import Array
from mien.kernels.appearance import Appearance, deformation, locate, to_tangent_space
from mien.kernels.gradients import Ridge, orientation_maps, regress
from mien.kernels.optimisers import Predictor, residuals
from mien.kernels.search import Search, relief
from mien.training.appearance import pose_directions, principal_components, textures_of, train_appearance
from mien.training.settings import SEARCH, AppearanceSettings
from mien.training.views import Views

_SLOPE_FACES = 300
_DISPLACEMENT = 0.5  # in typical errors of the start


def appearance_parts(views: Views, ridge: Ridge, settings: AppearanceSettings) -> dict[str, Any]:
    model, triangles = train_appearance(views.patches, views.truths, settings)
    return {
        "appearance": model,
        "mesh": {"triangles": triangles},
        "search": plan_search(model, ridge, views).to_arrays(),
    }


def plan_search(model: Appearance, ridge: Ridge, views: Views) -> Search:
    pixels = slice(None, None, max(round(len(model.corners) / SEARCH.pixels), 1))
    corners, barycentric = model.corners[pixels].copy(), model.barycentric[pixels].copy()
    patches, truths = np.stack([relief(patch) for patch in views.patches]), (views.truths - 0.5) / 2
    textures = textures_of(patches, truths, corners, barycentric)

    # Keep the mixtures of parameters that the picture says most about.
    shape_moves, texture_moves = _typical_moves(model, views, _errors_left(ridge, views))
    few, shapes = patches[:_SLOPE_FACES], truths[:_SLOPE_FACES]
    warped = partial(textures_of, few, corners=corners, barycentric=barycentric)
    slopes = np.stack([(warped(shapes + step) - warped(shapes - step)).ravel() for step in shape_moves / 4])
    axes = np.linalg.eigh(slopes @ slopes.T)[1][:, ::-1][:, : SEARCH.axes].T
    shape_moves, texture_moves = axes @ shape_moves, axes @ texture_moves

    places = np.stack([locate(move / 2, corners, barycentric).ravel() for move in shape_moves])
    deformations = [deformation(to_tangent_space(shape, model.mean_shape)) for shape in views.truths]
    return Search(
        corners=corners,
        barycentric=barycentric,
        mean_texture=textures.mean(0),
        texture_basis=principal_components(textures - textures.mean(0), SEARCH.texture_modes)[0],
        shape_moves=shape_moves,
        pixel_moves=np.hstack([places, texture_moves[:, pixels]]),
        simplex=SEARCH.first_step * np.eye(len(axes) + 1, len(axes), dtype=np.float32),
        pull=SEARCH.pull,
        budget=SEARCH.budget,
        tolerance=SEARCH.tolerance,
        most_deformation=max(deformations),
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
    deviations = model.deviations[: SEARCH.modes, None]
    shape_basis, texture_basis = model.shape_basis[: SEARCH.modes], model.texture_basis[: SEARCH.modes]
    shapes = np.vstack([pose, size * deviations * shape_basis / model.shape_weight], dtype=float)
    textures = np.vstack([np.zeros((4, len(model.mean_texture))), deviations * texture_basis])
    prior = SEARCH.unexplained * np.diag([0] * 4 + [1] * len(deviations))
    steps = linalg.sqrtm(np.cov(np.linalg.solve(shapes @ shapes.T + prior, shapes @ errors.T))).real
    return (steps @ shapes).astype(np.float32), (steps @ textures).astype(np.float32)


def train_predictor(rng: Generator, plan: Search, patches: Array, shapes: Array) -> Predictor:
    """Thesis 4.3.2 and 4.3.3, from grey patches and their flat shapes: unlike syntheses, they have surroundings."""
    axes = np.eye(len(plan.shape_moves), dtype=np.float32)
    changes, spans = np.zeros((len(axes), len(plan.corners))), np.zeros((len(axes), 1))
    energy = 0.0
    for patch, shape in zip(patches, shapes, strict=True):
        steps = rng.normal(0, _DISPLACEMENT, spans.shape).astype(np.float32)
        trials = np.vstack([steps * axes, -steps * axes, 0 * axes[:1]])
        ahead, behind, (still,) = np.vsplit(residuals(plan, patch, shape, trials), [len(axes), 2 * len(axes)])
        changes += steps * (ahead - behind)
        spans += 2 * steps**2
        energy += still @ still / len(patches)
    # The synthesis is drawn to match the start, so it hides whatever change the texture model can express.
    jacobian = (changes - changes @ plan.texture_basis.T @ plan.texture_basis) / spans
    # The objective is the residual's log, so against the residual itself its pull grows with a typical one's energy.
    pull = SEARCH.pull * energy
    inverse = np.linalg.inv(jacobian @ jacobian.T + pull * axes)
    return Predictor((inverse @ jacobian).astype(np.float32), (pull * inverse).astype(np.float32))
