"""Comparing faces with the remembered views of a person. Likeness is the cosine between two embeddings."""

from typing import NamedTuple

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import inlined, kernel
from mien.kernels.linear import dot

# The likeness that a face needs in the person's own place, if it and a view are clear and in one pose.
_CLEARLY_SAME = 0.56
# Otherwise it needs less, down to this: a face that is blurred, covered or turned away looks like nobody.
_WHILE_FOLLOWED, _ON_RETURN = -0.2, 0.2
_POSE_DEGREES = 25.0
# And it needs this much far from that place. Distances are in sides of the face's affine.
_ELSEWHERE, _NEAR, _FAR = 0.62, 0.5, 2.0
# A view this like a remembered one adds nothing.
_FAMILIAR = 0.8


class Views(NamedTuple):
    """Faces, as far as they tell people apart."""

    embeddings: Array  # (n, length)
    angles: Array  # (n, 3)
    confidences: Array  # (n,)
    affines: Array  # (n, 2, 3)


@inlined
def _share(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


@inlined
def _clarity(confidence: float) -> float:
    return _share(-np.log(1.0 - confidence + 1e-9), 2.0, 6.0)


@kernel
def claim_faces(views: Views, faces: Views, present: bool) -> Array:
    """For each face, by how much it is more like the person than it needs to be. The latest view is the first."""
    claims, last = np.empty(len(faces.affines)), views.affines[0]
    for face in range(len(claims)):
        likeness, comparable = -1.0, 0.0
        for view in range(len(views.affines)):
            likeness = max(likeness, float(dot(faces.embeddings[face], views.embeddings[view])))
            turn = np.hypot(
                faces.angles[face, 0] - views.angles[view, 0], faces.angles[face, 1] - views.angles[view, 1]
            )
            clarity = _clarity(min(faces.confidences[face], views.confidences[view]))
            comparable = max(comparable, clarity * np.exp(-((turn / _POSE_DEGREES) ** 2)))
        least = _WHILE_FOLLOWED if present else _ON_RETURN
        here = least + comparable * (_CLEARLY_SAME - least)
        affine = faces.affines[face]
        distance = np.hypot(affine[0, 2] - last[0, 2], affine[1, 2] - last[1, 2]) / np.hypot(last[0, 0], last[1, 0])
        # Among lookalikes, the last term favours the nearest.
        claims[face] = likeness - here - _share(distance, _NEAR, _FAR) * (_ELSEWHERE - here) - 0.02 * min(distance, 5)
    return claims


@kernel
def remember_view(views: Views, faces: Views, face: int, spare: int) -> bool:
    """Make a face the latest view. If it is a good and new one, keep it in the `spare` place too, and say so."""
    new = faces.confidences[face] > 0.8
    for view in range(1, len(views.affines)):
        new = new and dot(faces.embeddings[face], views.embeddings[view]) < _FAMILIAR
    for view in (0, spare if new else 0):
        views.confidences[view] = faces.confidences[face]
        for index in range(views.embeddings.shape[1]):
            views.embeddings[view, index] = faces.embeddings[face, index]
        for index in range(3):
            views.angles[view, index] = faces.angles[face, index]
            for axis in range(2):
                views.affines[view, axis, index] = faces.affines[face, axis, index]
    return new
