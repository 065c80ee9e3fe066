"""Turns the head, closes the eyes and opens the mouth of a labelled photo.

The labelled sets have few wide turns and hardly a blink. A 3D head says where each landmark would move, and the photo
is warped to match, so picture and labels agree by construction.
"""

import cv2
import numpy as np
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation

from mien.geometry import Array
from mien.kernels.head import turn
from mien.landmarks import CHIN, JAW, LOWER_LIDS, NOSE_BRIDGE, UPPER_LIDS

_INNER_LIPS = slice(60, 68)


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
        moved, face_depths = self.move_shape(shape, yaw, pitch, blink, gape)
        height, width = grey.shape
        border = np.array([[x * width, y * height] for x in (-1, 0.5, 2) for y in (-1, 0.5, 2) if (x, y) != (0.5, 0.5)])
        depths = np.concatenate([face_depths, np.full(len(_surround(shape)) + len(border), -20)])
        source, target = (np.vstack([points, _surround(points), border]) for points in (shape, moved))
        warped = warp_mesh(grey, source, target, depths)
        if gape:
            inside = cv2.fillPoly(np.zeros(grey.shape, np.float32), [moved[_INNER_LIPS].round().astype(np.int32)], (1,))
            warped = (warped * (1 - 0.7 * cv2.blur(inside, (3, 3)))).astype(np.uint8)
        return warped, moved


def _project(head: Array, angles: Array) -> Array:
    """Rotate a head about its neck, which lies 4 cm before the origin."""
    matrix = np.ascontiguousarray(Rotation.from_euler("ZXY", angles, degrees=True).as_matrix(), np.float32)
    return turn((head - [0, 0, 4]).astype(np.float32).ravel(), np.array(JAW, np.int32), matrix)


def _surround(shape: Array) -> Array:
    """Points beyond the jaw and above the brows, which carry ears and hair along with the face."""
    jaw, up = shape[0:17:2], shape[NOSE_BRIDGE] - shape[CHIN]
    brows = 0.6 * shape[[17, 21, 22, 26]] + 0.4 * shape[[0, 0, 16, 16]]
    return np.vstack([jaw + 0.5 * (jaw - jaw.mean(0)), brows + 0.6 * up])


def warp_mesh(grey: Array, source: Array, target: Array, depths: Array) -> Array:
    """Move a mesh's points from `source` to `target`, painting far triangles first."""
    triangles = Delaunay(source).simplices
    triangles = triangles[np.argsort(depths[triangles].mean(1))]
    owners = np.zeros(grey.shape, np.int32)
    for index, corners in enumerate((16 * target[triangles]).round().astype(np.int32)):
        cv2.fillConvexPoly(owners, corners, (index,), shift=4)
    back = np.linalg.pinv(np.dstack([target[triangles], np.ones(triangles.shape)])) @ source[triangles]
    rows, columns = np.indices(grey.shape, np.float32)[..., None]
    affine = back.astype(np.float32)[owners]
    where = columns * affine[..., 0, :] + rows * affine[..., 1, :] + affine[..., 2, :]
    # A pixel on the rim of a sliver would otherwise be read from far outside it.
    where = where.clip(
        *(limit.astype(np.float32)[owners] for limit in (source[triangles].min(1), source[triangles].max(1)))
    )
    return cv2.remap(grey, where[..., 0], where[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
