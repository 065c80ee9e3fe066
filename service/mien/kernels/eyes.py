"""Each eye's crop, and what the eye network's answers mean. The right eye is mirrored, to look like the left."""

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import inlined, kernel

# The share of the face's crop that an eye's spans: about twice the eye's width, so the other eye is never in it.
EYE_VIEW = 0.24
# iBUG's points, from the outer corner over the upper lid and back under the lower.
EYE_POINTS = np.array([[36, 37, 38, 39, 40, 41], [45, 44, 43, 42, 47, 46]])
# The network's outputs: two logits, then those six points and the iris.
VISIBLE, OPEN, POINTS = range(3)
IRIS = 6
# From the centre of an eyeball to its pupil, 10.5 mm, as a share of the eye's crop.
RADIUS = 0.207
# The side of an eye's crop, in the picture's pixels, from which its lids can be read, and its iris too.
_LIDS_SIDE, _IRIS_SIDE = 10.5, 18.0


@kernel
def eye_affines(affines: Array, shapes: Array, view: float) -> Array:
    """(2n, 2, 3) for faces with iBUG's landmarks."""
    eyes = np.zeros((2 * len(affines), 2, 3), np.float32)
    for row in range(len(eyes)):
        face, eye = row // 2, row % 2
        for axis in range(2):
            eyes[row, axis, 0] = view * (1 - 2 * eye) * affines[face, axis, 0]
            eyes[row, axis, 1] = view * affines[face, axis, 1]
            for point in EYE_POINTS[eye]:
                eyes[row, axis, 2] += shapes[face, point, axis] / 6
    return eyes


@inlined
def iris_offset(output: Array, axis: int) -> float:
    """From between the eye's corners."""
    return output[POINTS + 2 * IRIS + axis] - (output[POINTS + axis] + output[POINTS + 6 + axis]) / 2


@kernel
def read_eyes(outputs: Array, affines: Array, angles: Array, eyeball: Array) -> tuple[Array, Array, Array]:
    """Each face's (2, 7, 2) points in the picture, how open its eyes are, and its gaze. What is unknown is NaN.

    The pupil lies on a ball, whose centre turns with the head. `eyeball` is that centre from between the eye's
    corners: toward the nose, down, and back.
    """
    count = len(angles)
    points, openness = np.empty((count, 2, IRIS + 1, 2), np.float32), np.empty((count, 2), np.float32)
    gazes = np.full((count, 2), np.nan, np.float32)
    for face in range(count):
        yaw, pitch = np.radians(angles[face, 0]), np.radians(angles[face, 1])
        right = up = total = 0.0
        for eye in range(2):
            output, affine, side = outputs[2 * face + eye], affines[2 * face + eye], 1 - 2 * eye
            for point in range(IRIS + 1):
                x, y = output[POINTS + 2 * point], output[POINTS + 2 * point + 1]
                for axis in range(2):
                    points[face, eye, point, axis] = affine[axis, 0] * x + affine[axis, 1] * y + affine[axis, 2]
            size = np.hypot(affine[0, 0], affine[1, 0])
            legible = output[VISIBLE] > 0 and size >= _LIDS_SIDE
            openness[face, eye] = 1 / (1 + np.exp(-output[OPEN])) if legible else np.nan
            if openness[face, eye] > 0.5 and size >= _IRIS_SIDE:
                # The eye that is nearer to the camera shows more.
                weight = (openness[face, eye] - 0.5) * (1.01 + side * np.sin(yaw))
                across = side * (iris_offset(output, 0) - eyeball[0] * np.cos(yaw))
                right += weight * (across + eyeball[2] * np.sin(yaw) * np.cos(pitch))
                up += weight * (eyeball[1] - iris_offset(output, 1) + eyeball[2] * np.sin(pitch))
                total += weight * RADIUS
        if total > 0:
            right, up = right / total, up / total
            ahead = np.sqrt(max(1 - right * right - up * up, 0.1))
            gazes[face, 0] = np.degrees(np.arctan2(right, ahead))
            gazes[face, 1] = np.degrees(np.arctan2(up, np.hypot(right, ahead)))
    return points, openness, gazes


@kernel
def with_lids(shapes: Array, points: Array, openness: Array) -> Array:
    """A copy of iBUG's landmarks, with the outline of each eye that could be read."""
    moved = shapes.copy()
    for face in range(len(shapes)):
        for eye in range(2):
            for point in range(0 if np.isnan(openness[face, eye]) else IRIS):
                for axis in range(2):
                    moved[face, EYE_POINTS[eye, point], axis] = points[face, eye, point, axis]
    return moved
