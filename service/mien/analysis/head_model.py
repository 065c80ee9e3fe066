"""The `2.5d` model: after the usual fit, the 2.5D appearance model searches too."""

from collections.abc import Collection

import numpy as np

from mien.aam.fitter import Fits
from mien.aam.start import Starts
from mien.analysis.model import Model
from mien.bundle import Bundle
from mien.errors import BadBundle
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.backend import Backend
from mien.kernels.fit import EVALUATIONS
from mien.options import Options

# The search's share in the yaw, by the SVM's yaw. The two err in different ways, but geometry fails near profile.
_YAWS, _SHARES = (45, 60), (0.5, 0)


class HeadModel(Model):
    def __init__(self, bundle: Bundle, disabled: Collection[str], backend: Backend) -> None:
        super().__init__(bundle, disabled, backend)
        if "landmarks_3d" in self.absent_fields or not (self._own_head or self.scheme.is_ibug):
            raise BadBundle(f"Model {self.name!r} has no 2.5D model of its own landmarks. Train it with profiles.")

    def fit(self, picture: Pyramid, starts: Starts, options: Options, sign: bool = False) -> Fits:
        fits = super().fit(picture, starts, options, sign)
        found = self.head.search(picture, starts, fits.shapes)
        fits.quality[:, EVALUATIONS] += found.evaluations
        return fits._replace(shapes=found.shapes.astype(np.float32), head_angles=found.angles)

    def angles(self, starts: Starts, fits: Fits, frames: Array) -> Array:
        angles = super().angles(starts, fits, frames)
        assert fits.head_angles is not None
        angles[:, 0] += np.interp(abs(angles[:, 0]), _YAWS, _SHARES) * (fits.head_angles[:, 0] - angles[:, 0])
        return angles
