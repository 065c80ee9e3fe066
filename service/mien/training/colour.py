"""Learns the texture that synthesis and avatars draw, as a linear function of the appearance coefficients."""

from collections.abc import Iterable

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from mien.aam.painter import Colour
from mien.aam.synthesis import texture_grid
from mien.geometry import Aligner, Array
from mien.imaging.pyramid import Pyramid
from mien.kernels.affines import into_patch
from mien.kernels.appearance import Appearance, encode, pack, warp
from mien.kernels.fit import PATCH
from mien.training.appearance import triangulate
from mien.training.settings import APPEARANCE, AppearanceSettings

# The share of a crop that the face spans, as in the fit; and the crop that holds the finest texture's detail.
_SPAN, _FINE_PATCH = 0.7, 192
_SHRINKAGE = 1.0  # in faces, so that a few suffice


def train_colour(
    model: Appearance, faces: Iterable[tuple[Array, Array]], settings: AppearanceSettings = APPEARANCE
) -> Colour:
    """From RGB pictures, each with its (landmarks, 2) shape. They are read one at a time."""
    mean_shape = model.mean_shape.reshape(-1, 2)
    align = Aligner(mean_shape * _SPAN / np.ptp(mean_shape, axis=0).max())
    _, corners, barycentric = triangulate(mean_shape, settings.colour_width)
    inputs = len(model.deviations) + 1
    channels = 3 if settings.colour == "rgb" else 1
    gram = np.diag([0] + [_SHRINKAGE] * (inputs - 1))
    products = np.zeros((inputs, len(corners) * channels), np.float32)
    for rgb, shape in faces:
        shape = np.ascontiguousarray(shape, np.float32)
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        affine = align(shape)
        coefficients, _ = encode(model, *_cut(grey, affine, shape, PATCH))
        planes = cv2.split(rgb) if channels == 3 else [grey]
        texture = np.stack(
            [warp(*_cut(plane, affine, shape, _FINE_PATCH), corners, barycentric) for plane in planes], 1
        )
        # One brightness and contrast for all channels, which keeps the hue.
        texture = (texture - texture.mean()) / np.hypot(texture.mean(1).std(), 1)
        row = np.append(np.float32(1), coefficients)
        gram += np.outer(row, row)
        products += np.outer(row, texture)
    mean, *modes = np.linalg.solve(gram, products).astype(np.float32)
    gains = np.abs(modes).max(1) / 127 + 1e-12

    points, (rows, columns) = texture_grid(mean_shape, corners, barycentric)
    layout = np.full((rows.max() + 2, columns.max() + 2), -1, np.int32)
    layout[rows, columns] = np.arange(len(rows))
    nearest = distance_transform_edt(layout < 0, return_distances=False, return_indices=True)
    basis = np.rint(modes / gains[:, None]).astype(np.int8)
    return Colour(mean.reshape(-1, channels), basis, gains, layout[tuple(nearest)], points)


def _cut(plane: Array, affine: Array, shape: Array, side: int) -> tuple[Array, Array]:
    """An affine's packed crop, and the flat shape in it."""
    return pack(Pyramid(plane).crop(affine, side)), into_patch(affine, shape, side)
