"""From start shapes to fitted faces: two ridge stages, the simplex search, and the measures of the result."""

from typing import NamedTuple

import numpy as np

from mien.aam.start import Starts
from mien.bundle import Bundle
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.appearance import Appearance
from mien.kernels.fit import EVALUATIONS, Signing, fit_patches
from mien.kernels.gradients import Ridge
from mien.kernels.search import Search

PATCH = 128

_UNSIGNED = Signing(np.empty((0, 0), np.float32), np.empty(0, np.float32))


class Fits(NamedTuple):
    shapes: Array  # (n, landmarks, 2) in image pixels
    features: Array  # (n, 2 × landmarks + modes) the polar landmarks, then the appearance coefficients
    quality: Array  # (n, 4) see `mien.kernels.fit`
    signatures: Array  # (n, length) if they were asked for

    @property
    def coefficients(self) -> Array:
        return self.features[:, 2 * self.shapes.shape[1] :]


class Fitter:
    def __init__(self, bundle: Bundle) -> None:
        self.ridge = Ridge(**bundle.arrays("ridge"))
        self.appearance = Appearance(**bundle.arrays("appearance"))
        self.search = Search(**bundle.arrays("search"))
        self.signing = Signing(**bundle.arrays("signing"))

    def __call__(self, picture: Pyramid, starts: Starts, sign: bool = False) -> Fits:
        patches, signing = picture.crops(starts.frames, PATCH), self.signing if sign else _UNSIGNED
        return Fits(
            *fit_patches(self.ridge, self.appearance, self.search, signing, patches, starts.frames, starts.shapes)
        )


def evidence(starts: Starts, fits: Fits) -> Array:
    """What speaks for and against each fit, as (n, 5)."""
    return np.column_stack([starts.face_logits, starts.log_errors, fits.quality[:, :EVALUATIONS]])
