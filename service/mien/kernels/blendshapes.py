"""Tells pose, identity and expression apart: the 2.5D shape model, with ARKit's expressions as further modes."""

from typing import NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import kernel
from mien.kernels.head import PITCH, POSE, SCALE, YAW, face_the_camera, linearise, place, rotation
from mien.kernels.linear import add_combination, eliminate, normal_equations, substitute

_RIGID_ROUNDS, _ROUNDS, _SWEEPS = 2, 4, 12
# How far the pose may leave the angles that were read from the picture, in degrees.
_ANGLE_ERROR = 4.0
# How far a stranger's landmarks are from what the modes explain, and the turn in degrees at which that doubles.
_NOISE, _TURNED = 0.065, 35.0
# A blendshape cannot be negative, so one that is near zero, or below, is on average this much.
_FLOOR = 0.02


class Rig(NamedTuple):
    mean_shape: Array  # (3 × 68,) a neutral face, in the units of `Head`
    basis: Array  # (modes, 3 × 68) identity modes for one standard deviation, then the blendshapes at their strongest
    slides: Array
    precision: Array  # (blendshapes, blendshapes) of how they differ from what the picture suggests


@kernel
def fit_rig(
    rig: Rig, neutral: Array, sureness: float, shape: Array, angles: Array, typical: Array
) -> tuple[Array, Array]:
    """The most probable pose and coefficients, and how the face differs from the `neutral` one in 3D.

    At a `sureness` of 1 that is the mean of all people. The blendshapes are expected to be near the `typical` ones.
    """
    size = POSE + len(rig.basis)
    first = size - len(typical)
    parameters, prior = np.zeros(size, np.float32), np.zeros((size, size))
    for row in range(POSE, first):
        prior[row, row] = sureness
    for row in range(first, size):
        parameters[row] = typical[row - first]
        for column in range(first, size):
            prior[row, column] = rig.precision[row - first, column - first]
    face_the_camera(neutral, shape, parameters)
    for angle in YAW, PITCH:
        parameters[angle], prior[angle, angle] = angles[angle], _ANGLE_ERROR**-2
    centre, doubt = parameters.copy(), sureness**-0.35 + (angles[YAW] ** 2 + angles[PITCH] ** 2) / _TURNED**2
    slopes, errors = np.empty((size, shape.size), np.float32), np.empty(shape.size, np.float32)
    unclipped = np.zeros(size)
    for done in range(_ROUNDS):
        free = POSE if done < _RIGID_ROUNDS else size
        linearise(neutral, rig.basis, rig.slides, parameters[:free], shape, slopes, errors)
        upper, step = normal_equations(slopes[:free], errors)
        variance = (_NOISE * doubt * parameters[SCALE]) ** 2
        for row in range(free):
            for column in range(free):
                step[row] -= variance * prior[row, column] * (parameters[column] - centre[column])
                upper[row, column] += variance * prior[row, column]
        eliminate(upper, step, min(first, free))
        _solve_bounded(upper, step, parameters, first, unclipped)
        substitute(upper, step, min(first, free))
        for row in range(free):
            parameters[row] += step[row]
    difference = _unexplained(rig, neutral, parameters, shape)
    add_combination(difference, parameters[POSE:], rig.basis)
    for row in range(first, size):
        parameters[row] = min(_FLOOR * np.logaddexp(0, unclipped[row] / _FLOOR), 1)
    return parameters, difference


@kernel
def _unexplained(rig: Rig, neutral: Array, parameters: Array, shape: Array) -> Array:
    """The least change of the 3D shape that would put it on the landmarks."""
    placed, matrix = place(neutral, rig.basis, rig.slides, parameters), rotation(parameters)
    change = np.zeros(len(neutral), np.float32)
    for index in range(len(shape)):
        for seen in range(2):
            miss = (shape[index, seen] - placed[index, seen]) / (parameters[SCALE] + 1e-6)
            for axis in range(3):
                change[3 * index + axis] += miss * matrix[seen, axis]
    return change


@kernel
def _solve_bounded(upper: Array, step: Array, parameters: Array, first: int, unclipped: Array) -> None:
    """The last rows' steps that keep each parameter from 0 to 1, by projected Gauss-Seidel."""
    wanted = step.copy()
    step[first:] = 0
    for _ in range(_SWEEPS):
        for row in range(first, len(step)):
            left = wanted[row]
            for column in range(first, len(step)):
                left -= upper[min(row, column), max(row, column)] * step[column]
            unclipped[row] = parameters[row] + step[row] + left / upper[row, row]
            step[row] = min(max(unclipped[row], 0), 1) - parameters[row]
