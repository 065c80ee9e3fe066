"""The measures of a fit that need its difference picture (thesis 5.5.2.1 and 5.5.2.2)."""

from typing import NamedTuple

import cv2
import numpy as np

from mien.aam.synthesis import synthesise, texture_grid
from mien.geometry import Array
from mien.kernels.affines import into_patch
from mien.kernels.appearance import MOST_DEVIATIONS, Appearance, normalise, pack, warp

# A blob is a connected area that differs by more than this share of the contrast, and covers this share of the face.
_BLOB_ERROR, _LEAST_BLOB = 0.5, 0.01


class Errors(NamedTuple):
    error_energy: float  # half the mean square (equation 5.93)
    largest_error: float
    blobs: int
    blob_compactness: float  # the mean share of its bounding box that a blob fills
    blob_coverage: float  # the share of the face that lies in blobs
    blob_energy: float  # the error energy within them
    blob_error: float  # the sum of their errors, per pixel of the face


class ErrorMeter:
    def __init__(self, model: Appearance) -> None:
        self._model = model
        _, self._places = texture_grid(model.mean_shape, model.corners, model.barycentric)

    def __call__(self, patch: Array, affine: Array, shape: Array, coefficients: Array) -> Errors:
        """The errors of a shape in the picture, given an affine's crop."""
        model = self._model
        texture = warp(pack(patch), into_patch(affine, shape, len(patch)), model.corners, model.barycentric)
        normalise(texture)
        _, synthesis = synthesise(model, coefficients.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS))
        return measure_errors(texture - synthesis, self._places)


def measure_errors(differences: Array, places: Array) -> Errors:
    """The measures of a texture's differences, given its pixels' (2, pixels) rows and columns."""
    errors, (rows, columns) = np.abs(differences), places
    wrong = np.zeros(places.max(1) + 1, np.uint8)
    wrong[rows, columns] = errors > _BLOB_ERROR
    _, owners, statistics, _ = cv2.connectedComponentsWithStats(wrong)
    width, height, area = statistics[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT, cv2.CC_STAT_AREA]].T
    kept = area >= _LEAST_BLOB * len(errors)
    kept[0] = False  # the background
    blobs, in_blobs = int(kept.sum()), errors[kept[owners[rows, columns]]]
    return Errors(
        error_energy=_energy(errors),
        largest_error=float(errors.max()),
        blobs=blobs,
        blob_compactness=float((area[kept] / (width * height)[kept]).sum()) / max(blobs, 1),
        blob_coverage=len(in_blobs) / len(errors),
        blob_energy=_energy(in_blobs),
        blob_error=float(in_blobs.sum()) / len(errors),
    )


def _energy(errors: Array) -> float:
    return float(errors @ errors) / (2 * max(len(errors), 1))
