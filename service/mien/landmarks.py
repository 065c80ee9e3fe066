"""What iBUG's 68 points mean. Left and right are the image's."""

import numpy as np

from mien.geometry import Array

JAW = range(17)
BROW_ARCHES = 19, 25  # the first point, and one past the last
LEFT_EYE = range(36, 42)
RIGHT_EYE = range(42, 48)
CHIN, NOSE_BRIDGE = 8, 27
OUTER_EYE_CORNERS = 36, 45
UPPER_LIDS, LOWER_LIDS = [37, 38, 43, 44], [41, 40, 47, 46]
UPPER_INNER_LIP, LOWER_INNER_LIP = [61, 62, 63], [67, 66, 65]

# Where the runs of points begin that move by themselves: jaw, brows, nose, eyes, mouth.
PART_STARTS = np.array([0, 17, 27, 36, 48, 68])

OPEN_LINES = JAW, range(17, 22), range(22, 27), range(27, 31), range(31, 36)
CLOSED_LINES = LEFT_EYE, RIGHT_EYE, range(48, 60), range(60, 68)

# The point that takes each one's place in a mirrored picture.
MIRRORED = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40, 54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1
]

# How far the forehead rises above the brows, as a share of the way from the chin to the bridge of the nose.
FOREHEAD = 0.25


def eye_centres(shapes: Array) -> Array:
    """(..., 68, 2) shapes to (..., 2, 2) centres, the eye on the picture's left first."""
    return shapes[..., [LEFT_EYE, RIGHT_EYE], :].mean(-2)


def eye_distance(shapes: Array) -> Array:
    """Between the outer eye corners of (..., 68, 2) shapes."""
    left, right = OUTER_EYE_CORNERS
    return np.linalg.norm(shapes[..., left, :] - shapes[..., right, :], axis=-1)


def landmark_error(shapes: Array, truth: Array) -> Array:
    """The mean distance between points, in percent of the true eye distance."""
    return 100 * np.linalg.norm(shapes - truth, axis=-1).mean(-1) / eye_distance(truth)
