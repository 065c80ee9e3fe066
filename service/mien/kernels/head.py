"""The 2.5D appearance model, and the way between its 3D shapes and 2D landmarks. Equations are the 2.5D paper's.

Its axes are the image's x and y, and z toward the camera. A face's parameters are its pose, then its coefficients.
"""

from typing import NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import kernel
from mien.kernels.linear import add_combination, eliminate, normal_equations, substitute

# The pose (equation 5): three angles in degrees, where the centroid lies, and the pixels to a unit of the model.
YAW, PITCH, ROLL, X, Y, SCALE, POSE = range(7)

# A pose that is still far off would be explained away as an odd shape, so the first rounds of a lift are rigid.
_RIGID_ROUNDS, _ROUNDS = 4, 7
# In profile a nod looks like a roll. This prior, in degrees, settles it.
_TYPICAL_PITCH = 20.0


class Head(NamedTuple):
    """The combined modes (equation 4) are mixed so that the first carry all change of shape, and the rest none."""

    mean_shape: Array  # (3 × landmarks,) centred, with a root mean square radius of 1 from the front
    shape_basis: Array  # (modes, 3 × landmarks) for one standard deviation
    slides: Array  # the jaw's landmarks in order, with the chin in the middle; or none
    noise: Array  # (1,) how far a lift trusts a landmark, in the model's units
    mean_texture: Array  # (pixels,) frontal, of about unit contrast
    texture_basis: Array  # (modes, pixels) what those modes do to the texture
    texture_only: Array  # (further modes, pixels) orthonormal
    texture_deviations: Array  # (further modes,)
    corners: Array  # (pixels, 3)
    barycentric: Array  # (pixels, 3)
    owners: Array  # (pixels,) each one's triangle
    triangles: Array  # (triangles, 3)
    areas: Array  # (triangles,) signed, in the frontal mean shape


@kernel
def rotation(pose: Array) -> Array:
    """The head nods, then turns, then rolls about the line of sight. So yaw and pitch are a pan and a tilt."""
    yaw, pitch, roll = np.radians(pose[YAW]), np.radians(pose[PITCH]), np.radians(pose[ROLL])
    across = np.cos(yaw), np.sin(yaw) * np.sin(pitch), np.sin(yaw) * np.cos(pitch)
    down = np.float32(0), np.cos(pitch), -np.sin(pitch)
    forward = -np.sin(yaw), np.cos(yaw) * np.sin(pitch), np.cos(yaw) * np.cos(pitch)
    matrix, cos, sin = np.empty((3, 3), np.float32), np.cos(roll), np.sin(roll)
    for axis in range(3):
        matrix[0, axis], matrix[1, axis] = cos * across[axis] - sin * down[axis], sin * across[axis] + cos * down[axis]
        matrix[2, axis] = forward[axis]
    return matrix


@kernel
def turn(shape: Array, slides: Array, matrix: Array) -> Array:
    """Rotate a flat shape, to (landmarks, 3). On the far side the jaw slides to the silhouette, as annotations do."""
    points, sin, cos = shape.copy().reshape(-1, 3), -matrix[2, 0], matrix[2, 2]
    for index in slides:
        x = points[index, 0]
        if x * sin > 0:  # the head's cross-section is taken as an ellipse that reaches as far forward as the chin
            depth = max(shape[3 * slides[len(slides) // 2] + 2] - points[index, 2], 0)
            length = np.sqrt((x * cos) ** 2 + (depth * sin) ** 2) + 1e-12
            points[index, 0] *= abs(x) * cos / length
            points[index, 2] += depth * depth * abs(sin) / length
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        for axis in range(3):
            points[index, axis] = matrix[axis, 0] * x + matrix[axis, 1] * y + matrix[axis, 2] * z
    return points


@kernel
def place(mean_shape: Array, shape_basis: Array, slides: Array, parameters: Array) -> Array:
    """The (landmarks, 3) points of a face in pixels (equations 2 and 5). The camera is taken to be far away."""
    shape = mean_shape.copy()
    add_combination(shape, parameters[POSE:], shape_basis)
    points, scale = turn(shape, slides, rotation(parameters)), parameters[SCALE]
    for index in range(len(points)):
        points[index, 0] = scale * points[index, 0] + parameters[X]
        points[index, 1] = scale * points[index, 1] + parameters[Y]
        points[index, 2] *= scale
    return points


@kernel
def lift(mean_shape: Array, shape_basis: Array, slides: Array, noise: Array, shapes: Array) -> tuple[Array, Array]:
    """The most probable parameters of (n, landmarks, 2) shapes, by Gauss-Newton, and the points that they place."""
    count, landmarks, size = len(shapes), shapes.shape[1], POSE + len(shape_basis)
    found, points = np.zeros((count, size), np.float32), np.empty((count, landmarks, 3), np.float32)
    slopes, errors = np.empty((size, 2 * landmarks), np.float32), np.empty(2 * landmarks, np.float32)
    for face in range(count):
        shape, parameters = shapes[face], found[face]
        face_the_camera(mean_shape, shape, parameters)
        for done in range(_ROUNDS):
            free = parameters[: POSE if done < _RIGID_ROUNDS else size]
            linearise(mean_shape, shape_basis, slides, free, shape, slopes, errors)
            _step(slopes, errors, (noise[0] * parameters[SCALE]) ** 2, free)
        placed = place(mean_shape, shape_basis, slides, parameters)
        for index in range(landmarks):
            for axis in range(3):
                points[face, index, axis] = placed[index, axis]
    return found, points


@kernel
def face_the_camera(mean_shape: Array, shape: Array, pose: Array) -> None:
    """The place, size and roll that lay the frontal mean over a shape."""
    along, around, count = 0.0, 0.0, len(shape)
    for index in range(count):
        x, y, mean_x, mean_y = shape[index, 0], shape[index, 1], mean_shape[3 * index], mean_shape[3 * index + 1]
        pose[X], pose[Y] = pose[X] + x / count, pose[Y] + y / count
        along, around = along + x * mean_x + y * mean_y, around + y * mean_x - x * mean_y
    pose[ROLL], pose[SCALE] = np.degrees(np.arctan2(around, along)), np.hypot(along, around) / count


@kernel
def linearise(
    mean_shape: Array, shape_basis: Array, slides: Array, parameters: Array, shape: Array, slopes: Array, errors: Array
) -> None:
    """How far the shape is from the model's, and how each parameter moves that. The modes' slopes ignore sliding."""
    here, matrix = place(mean_shape, shape_basis, slides, parameters), rotation(parameters)
    for index in range(len(shape)):
        errors[2 * index], errors[2 * index + 1] = shape[index, 0] - here[index, 0], shape[index, 1] - here[index, 1]
    for row in range(POSE):
        nudged = parameters.copy()
        nudged[row] += 1
        there = place(mean_shape, shape_basis, slides, nudged)
        for index in range(len(shape)):
            for axis in range(2):
                slopes[row, 2 * index + axis] = there[index, axis] - here[index, axis]
    for row in range(POSE, len(parameters)):
        move = turn(shape_basis[row - POSE], slides[:0], matrix)
        for index in range(len(shape)):
            for axis in range(2):
                slopes[row, 2 * index + axis] = parameters[SCALE] * move[index, axis]


@kernel
def _step(slopes: Array, errors: Array, variance: float, parameters: Array) -> None:
    """Solve the normal equations, with a standard normal prior on the coefficients."""
    size = len(parameters)
    upper, step = normal_equations(slopes[:size], errors)
    for row in range(size):
        prior = variance if row >= POSE else variance / _TYPICAL_PITCH**2 if row == PITCH else 0.0
        upper[row, row] += prior
        step[row] -= prior * parameters[row]
    eliminate(upper, step, size)
    substitute(upper, step, size)
    for row in range(size):
        parameters[row] += step[row]
    for angle in YAW, PITCH:
        parameters[angle] = min(max(parameters[angle], -90), 90)
