"""The colours round a face, which say much about who it is within one occasion, and whether it is one."""

import cv2
import numpy as np

from mien.geometry import Array, affine_side, square_affine
from mien.imaging.pyramid import Pyramid

# Rows and columns of a crop round the head: hair, skin, chest, and the background on either side.
_SIDE, _SPAN = 24, 2.4
_REGIONS = np.s_[4:7, 9:15], np.s_[10:14, 10:14], np.s_[20:24, 6:18], np.s_[4:14, 1:4], np.s_[4:14, 20:23]
COLOURS = len(_REGIONS), 3, 3  # for each, three percentiles of Y, Cr and Cb
BACKGROUND = slice(3, None)
# A camera's exposure changes more than its tint.
_CHANNEL_WEIGHTS = np.array([0.1, 0.45, 0.45], np.float32)


def colours_round(picture: Pyramid, affines: Array) -> Array:
    found = np.empty((len(affines), *COLOURS), np.uint8)
    for row, (side, (x, y)) in enumerate(zip(affine_side(affines), affines[:, :, 2], strict=True)):
        crop = cv2.cvtColor(picture.colour_crop(square_affine(x, y, _SPAN * side), _SIDE), cv2.COLOR_RGB2YCrCb)
        for index, region in enumerate(_REGIONS):
            levels = np.sort(crop[region].reshape(-1, 3), 0)
            found[row, index] = levels[[len(levels) // 5, len(levels) // 2, -1 - len(levels) // 5]]
    return found


def differences(first: Array, second: Array) -> Array:
    """In levels, for each region."""
    return abs(first.astype(np.int16) - second).mean(-2) @ _CHANNEL_WEIGHTS
