"""Each output's values, from faces that have been through the pipeline."""

from collections.abc import Callable
from math import isnan
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mien.faces import Faces
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.fit import DEFORMATION, EVALUATIONS, PATCH, SIMILARITY
from mien.landmarks import eye_centres
from mien.results import Box, Eyes, Fit, Gaze, Pose

if TYPE_CHECKING:
    from mien.pipeline.model import Model
    from mien.pipeline.options import Options


class Analysis(NamedTuple):
    model: "Model"
    picture: Pyramid
    faces: Faces
    options: "Options"


def boxes(analysis: Analysis) -> list[Box]:
    """In whole hundredths, so that their far edges are still inside once JSON has rounded them."""
    found, most_x, most_y = [], analysis.picture.width, analysis.picture.height
    for x, y, width, height in analysis.model.scheme.boxes(analysis.faces.shapes).tolist():
        left, right = int(100 * min(max(x, 0), most_x)), int(100 * min(max(x + width, 0), most_x))
        top, bottom = int(100 * min(max(y, 0), most_y)), int(100 * min(max(y + height, 0), most_y))
        found.append(Box(left / 100, top / 100, (right - left) / 100, (bottom - top) / 100))
    return found


def scores(analysis: Analysis) -> list[float]:
    return analysis.faces.scores.tolist()


def confidences(analysis: Analysis) -> list[float]:
    return analysis.faces.confidences.tolist()


def shapes(analysis: Analysis) -> Array:
    return analysis.faces.shapes


def coefficients(analysis: Analysis) -> Array:
    return analysis.faces.coefficients


def similarities(analysis: Analysis) -> list[float]:
    return analysis.faces.quality[:, SIMILARITY].tolist()


def poses(analysis: Analysis) -> list[Pose]:
    return list(map(analysis.model.classifiers.readers["pose"], analysis.faces.angles.tolist()))


def label(name: str) -> Callable[[Analysis], list[Any]]:
    return lambda analysis: [labels.get(name) for labels in analysis.faces.labels.tolist()]


def shapes_3d(analysis: Analysis) -> Array:
    model, flat = analysis.model, analysis.faces.shapes
    if model.has_own_head:
        return np.dstack([flat, model.head.lift(flat)[0]])
    return np.dstack([flat, model.scheme.from_ibug(model.head.lift(model.scheme.ibug(flat))[0])])


def eyes(analysis: Analysis) -> list[Eyes]:
    return [Eyes(*centres) for centres in eye_centres(analysis.model.scheme.ibug(analysis.faces.shapes))]


def gazes(analysis: Analysis) -> list[Gaze | None]:
    faces = analysis.faces
    return list(map(_gaze, faces.gazes.tolist(), faces.irises.tolist(), faces.openness.tolist()))


def _gaze(angles: list[float], irises: list[list[float]], openness: list[float]) -> Gaze | None:
    if all(map(isnan, openness)):
        return None
    yaw, pitch, left, right = (None if isnan(value) else value for value in angles + openness)
    return Gaze(yaw, pitch, [None if left is None else irises[0], None if right is None else irises[1]], [left, right])


def blendshapes(analysis: Analysis) -> list[dict[str, float]]:
    return analysis.faces.blendshapes.tolist()


def fits(analysis: Analysis) -> list[Fit]:
    model, picture, faces, options = analysis
    patches = picture.crops(faces.patch_affines, PATCH)
    errors = map(model.error_meter, patches, faces.patch_affines, faces.aam_shapes, faces.coefficients)
    return [
        Fit(options.optimizer, int(quality[EVALUATIONS]), quality[SIMILARITY], quality[DEFORMATION], **each._asdict())
        for quality, each in zip(faces.quality.tolist(), errors, strict=True)
    ]


def embeddings(analysis: Analysis) -> Array:
    return analysis.model.embed(analysis.picture, analysis.faces)
