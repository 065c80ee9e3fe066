"""The `2.5d` model: after the usual fit, the 2.5D appearance model searches too."""

import numpy as np

from mien.aam.fitter import Fits
from mien.aam.start import Starts
from mien.analysis.model import Model
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.fit import EVALUATIONS
from mien.options import Options

# The search's share in the yaw, by the SVM's yaw. The two err in different ways, but geometry fails near profile.
_YAWS, _SHARES = (45, 60), (0.5, 0)


class HeadModel(Model):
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
