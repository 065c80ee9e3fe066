"""Paints a texture onto a picture through a mesh of triangles."""

import cv2
import numpy as np
from PIL import Image

from mien.geometry import Array

# A mesh is drawn no larger than this and then enlarged, since no texture holds more detail.
_LARGEST = 512
_FRACTION_BITS = 4
_FEATHER = 0.02  # of the mesh's size
_BROAD, _BLUR = (24, 24), 2.4


def warp_mesh(
    texture: Array, source: Array, target: Array, triangles: Array, size: tuple[int, int], depths: Array | None = None
) -> Array:
    """The texture with its (n, 2) `source` points moved to `target`, in a picture of a width and height.

    Where the mesh folds, triangles that face away are painted first; or, given the points' `depths`, the far ones.
    """
    back = (np.linalg.pinv(np.dstack([target[triangles], np.ones(triangles.shape)])) @ source[triangles]).astype("f")
    owners = np.zeros(size[::-1], np.int32)
    nearness = np.linalg.det(back[:, :2]) > 0 if depths is None else depths[triangles].mean(1)
    order, corners = np.argsort(nearness, stable=True).tolist(), _fixed_point(target[triangles])
    for index in order:  # the rims first, so that pixels just outside the mesh have a near triangle too
        cv2.polylines(owners, [corners[index]], True, (index,), 3, shift=_FRACTION_BITS)
    for index in order:
        cv2.fillConvexPoly(owners, corners[index], (index,), shift=_FRACTION_BITS)
    rows, columns = np.arange(size[1], dtype=np.float32)[:, None], np.arange(size[0], dtype=np.float32)
    x, y = (columns * a[owners] + rows * b[owners] + c[owners] for a, b, c in back.T)
    if depths is not None:  # a turn in 3D leaves slivers, and a pixel on the rim of one would be read from far outside
        lows, highs = source[triangles].min(1).T.astype("f"), source[triangles].max(1).T.astype("f")
        x, y = (place.clip(low[owners], high[owners]) for place, low, high in zip((x, y), lows, highs, strict=True))
    return cv2.remap(texture, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


class Region:
    """The part of an RGB picture that a shape covers. It is false if that is none."""

    def __init__(self, canvas: Array, shape: Array) -> None:
        limit = canvas.shape[1::-1]
        low, high = (np.clip(edge, 0, limit).astype(int) for edge in (shape.min(0), shape.max(0) + 2))
        self._pixels = canvas[low[1] : high[1], low[0] : high[0]]
        size = np.maximum(np.rint((high - low) * _LARGEST / max(*(high - low), _LARGEST)), 1)
        self._size = int(size[0]), int(size[1])
        self._shape = (shape - low + 0.5) * size / np.maximum(high - low, 1) - 0.5
        hull = cv2.convexHull(_fixed_point(self._shape))
        self._inside = cv2.fillConvexPoly(np.zeros(self._size[::-1], np.uint8), hull, (255,), shift=_FRACTION_BITS)

    def __bool__(self) -> bool:
        return bool(self._pixels.size and self._inside.any())

    def colours(self) -> tuple[Array, Array]:
        """The mean and standard deviation of each channel."""
        mean, deviation = cv2.meanStdDev(cv2.resize(self._pixels, self._size), mask=self._inside)
        return mean.ravel(), deviation.ravel()

    def paint(self, texture: Array, points: Array, triangles: Array, relit: bool = False) -> None:
        """Cover it with a uint8 texture in which the landmarks lie at `points`, fading out at the rim.

        If it is `relit`, it takes on the colour and the broad shading of what it covers, so that no seam shows.
        """
        warped = warp_mesh(texture, points, self._shape, triangles, self._size)
        if relit:
            gains = cv2.resize(self._broad(self._pixels) / self._broad(warped), self._size)
            warped = cv2.multiply(warped, gains, dtype=cv2.CV_8U)
        layer, feather = Image.fromarray(warped), (1 + relit) * _FEATHER * max(self._size)
        depth = cv2.distanceTransform(np.pad(self._inside, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        opacity = Image.fromarray(cv2.convertScaleAbs(depth, alpha=255 / (1 + feather)))
        below = Image.fromarray(self._pixels)
        below.paste(layer.resize(below.size), mask=opacity.resize(below.size))
        self._pixels[:] = below

    def _broad(self, pixels: Array) -> Array:
        """A small, blurred copy of what is inside."""
        small, inside = (cv2.resize(each, _BROAD, interpolation=cv2.INTER_AREA) for each in (pixels, self._inside))
        return cv2.GaussianBlur((small + np.float32(1)) * inside[..., None], (0, 0), _BLUR) + np.float32(1e-3)


def _fixed_point(points: Array) -> Array:
    return np.rint(points * 2**_FRACTION_BITS).astype(np.int32)
