"""Learns the Jacobian of the residual, by which the predicted gradient steps (thesis 4.3.2 and 4.3.3)."""

import numpy as np
from numpy.random import Generator

from mien.geometry import Array
from mien.kernels.optimisers import Predictor, residuals
from mien.kernels.search import Search

_DISPLACEMENT = 0.5  # in typical errors of the start


def train_predictor(rng: Generator, plan: Search, patches: Array, shapes: Array) -> Predictor:
    """From grey patches and the true flat shapes in them. Unlike synthesised faces, they have real surroundings."""
    axes = np.eye(len(plan.shape_moves), dtype=np.float32)
    changes, spans, energy = np.zeros((len(axes), len(plan.corners))), np.zeros((len(axes), 1)), 0.0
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
    pull = plan.settings[0] * energy
    inverse = np.linalg.inv(jacobian @ jacobian.T + pull * axes)
    return Predictor((inverse @ jacobian).astype(np.float32), (pull * inverse).astype(np.float32))
