"""Faces drawn from appearance coefficients (thesis 4.2.3)."""

import cv2
import numpy as np

from mien.geometry import Array
from mien.kernels.appearance import Appearance, locate

_GREY, _CONTRAST = 128, 40


def synthesise(model: Appearance, coefficients: Array) -> tuple[Array, Array]:
    """The (landmarks, 2) shape, centred and of about unit norm, and the shape-free texture."""
    amounts = coefficients * model.deviations
    shape = model.mean_shape + amounts @ model.shape_basis / model.shape_weight
    return shape.reshape(-1, 2), model.mean_texture + amounts @ model.texture_basis


def texture_grid(mean_shape: Array, corners: Array, barycentric: Array) -> tuple[Array, Array]:
    """A texture as a picture: the (landmarks, 2) points in it, and its pixels' (2, pixels) rows and columns."""
    points = mean_shape.reshape(-1, 2) - mean_shape.reshape(-1, 2).min(0)
    places = locate(points.ravel(), corners, barycentric)
    spacing = np.median(np.diff(places[0]))  # the pixels come row by row
    return points / spacing, np.rint(places[::-1] / spacing).astype(int)


def render(model: Appearance, shape: Array, texture: Array, side: int) -> Array:
    """A grey picture, `side` pixels square, with the texture spread over a shape given in its pixels."""
    x, y = locate(shape.astype(np.float32).ravel(), model.corners, model.barycentric)
    spacing = np.sqrt(cv2.contourArea(cv2.convexHull(shape.astype(np.float32))) / len(texture))
    ticks = np.arange(side)
    across, down = (np.exp(-0.5 * ((ticks[:, None] - places) / (0.45 * spacing)) ** 2) for places in (x, y))
    levels = (down * texture) @ across.T / (down @ across.T + 1e-4)
    return (_GREY + _CONTRAST * levels).clip(0, 255).astype(np.uint8)


def mean_face(model: Appearance, side: int, width: float) -> Array:
    """The mean face, `width` pixels wide, in the middle of a square grey picture."""
    shape, texture = synthesise(model, 0 * model.deviations)
    return render(model, shape * width / np.ptp(shape[:, 0]) + side / 2, texture, side)


def mean_photo(model: Appearance, height: int) -> bytes:
    """The mean face, which is nobody's, as a JPEG of 4 by 3."""
    face = np.pad(mean_face(model, height, height / 3), [(0, 0), (height // 6, height // 6)], "edge")
    return cv2.imencode(".jpg", np.dstack([face] * 3))[1].tobytes()
