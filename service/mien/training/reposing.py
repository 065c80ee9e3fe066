"""Turns the head, closes the eyes and opens the mouth of a labelled photo.

The labelled sets have few wide turns and hardly a blink. A 3D head says where each landmark would move, and the photo
is warped to match, so picture and labels agree by construction.
"""

import cv2
import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from mien.geometry import Array
from mien.imaging.mesh import warp_mesh
from mien.imaging.pyramid import Pyramid
from mien.kernels.head import turn
from mien.landmarks import (
    CHIN,
    JAW,
    LOWER_INNER_LIP,
    LOWER_LIDS,
    NOSE_BRIDGE,
    UPPER_INNER_LIP,
    UPPER_LIDS,
    eye_distance,
)
from mien.training.data import Data
from mien.training.portraits import Portrait
from mien.training.progress import progress

_INNER_LIPS = slice(60, 68)
_WIDEST_YAW, _WIDEST_TURN = 80, 55


class Reposer:
    def __init__(self, heads: dict[str, Array]) -> None:
        to_image_axes = np.array([1, -1, 1])
        self._neutral = heads["neutral"] * to_image_axes
        self._jaw_open = heads["expression"][list(heads["expression_names"]).index("jawOpen")] * to_image_axes

    def pose(self, shape: Array) -> tuple[Array, float]:
        """Roll, pitch and yaw in degrees, and pixels per centimetre, of the head that best explains a shape."""
        inner = self._neutral[17:] - self._neutral[17:].mean(0)
        camera = np.linalg.lstsq(inner, shape[17:] - shape[17:].mean(0))[0].T
        left, scales, right = np.linalg.svd(camera, full_matrices=False)
        rows = left @ right
        return Rotation.from_matrix([*rows, np.cross(*rows)]).as_euler("ZXY", degrees=True), scales.mean()

    def move_shape(self, shape: Array, yaw: float, pitch: float, blink: float, gape: float) -> tuple[Array, Array]:
        """The landmarks after turning by some degrees, and their depths. `blink` and `gape` run from 0 to 1."""
        angles, scale = self.pose(shape)
        before = _project(self._neutral, angles)
        after = _project(self._neutral + gape * self._jaw_open, angles + np.array([0, pitch, yaw]))
        moved = shape + scale * (after - before)[:, :2]
        moved[UPPER_LIDS] += 0.8 * blink * (moved[LOWER_LIDS] - moved[UPPER_LIDS])
        moved[LOWER_LIDS] += 0.6 * blink * (moved[UPPER_LIDS] - moved[LOWER_LIDS])
        return moved.astype(np.float32), after[:, 2]

    def move(
        self, grey: Array, shape: Array, yaw: float = 0, pitch: float = 0, blink: float = 0, gape: float = 0
    ) -> tuple[Array, Array]:
        """The picture and its landmarks after `move_shape`."""
        moved, depths = self.move_shape(shape, yaw, pitch, blink, gape)
        warped = warp_face(grey, shape, moved, depths)
        if gape:
            inside = cv2.fillPoly(np.zeros(grey.shape, np.float32), [moved[_INNER_LIPS].round().astype(np.int32)], (1,))
            warped = (warped * (1 - 0.7 * cv2.blur(inside, (3, 3)))).astype(np.uint8)
        return warped, moved


def warp_face(grey: Array, shape: Array, moved: Array, depths: Array | float = 0) -> Array:
    """The picture with its landmarks in new places. Where parts overlap, the `depths` say which is in front."""
    height, width = grey.shape
    border = np.array([[x * width, y * height] for x in (-1, 0.5, 2) for y in (-1, 0.5, 2) if (x, y) != (0.5, 0.5)])
    source, target = (np.vstack([points, _surround(points), border]) for points in (shape, moved))
    all_depths = np.full(len(source), -20.0)
    all_depths[: len(shape)] = depths
    return warp_mesh(grey, source, target, Delaunay(source).simplices, (width, height), all_depths)


def repose(rng: Generator, data: Data, portraits: list[Portrait], copies: int) -> list[Portrait]:
    """The same people, turned further, blinking or with the mouth open."""
    reposer = Reposer(data.heads())
    faces = progress(portraits * copies, "Turning heads")
    return Parallel(-1, batch_size=32)(delayed(_reposed)(rng.spawn(1)[0], reposer, face) for face in faces)


def _reposed(rng: Generator, reposer: Reposer, portrait: Portrait) -> Portrait:
    picture, shape = portrait
    (_, _, yaw), _ = reposer.pose(shape)
    # Turning further hides part of the face; turning back would have to invent it.
    direction = np.sign(yaw + rng.normal(0, 4))
    turn = direction * rng.uniform(0, 1) * np.clip(_WIDEST_YAW - abs(yaw), 0, _WIDEST_TURN)
    lip_gap = np.linalg.norm(shape[UPPER_INNER_LIP] - shape[LOWER_INNER_LIP], axis=1).mean()
    blink = min(rng.uniform(0.4, 1.4), 1) if rng.random() < 0.25 else 0
    gape = rng.uniform(0.1, 0.8) if lip_gap < 0.03 * eye_distance(shape) and rng.random() < 0.3 else 0
    grey, moved = reposer.move(picture.pixels, shape, turn, rng.normal(0, 11), blink, gape)
    return Portrait(Pyramid(grey), moved)


def _project(head: Array, angles: Array) -> Array:
    """Rotate a head about its neck, which lies 4 cm before the origin."""
    matrix = np.ascontiguousarray(Rotation.from_euler("ZXY", angles, degrees=True).as_matrix(), np.float32)
    return turn((head - [0, 0, 4]).astype(np.float32).ravel(), np.array(JAW, np.int32), matrix)


def _surround(shape: Array) -> Array:
    """Points beyond the jaw and above the brows, which carry ears and hair along with the face."""
    jaw, up = shape[0:17:2], shape[NOSE_BRIDGE] - shape[CHIN]
    brows = 0.6 * shape[[17, 21, 22, 26]] + 0.4 * shape[[0, 0, 16, 16]]
    return np.vstack([jaw + 0.5 * (jaw - jaw.mean(0)), brows + 0.6 * up])
