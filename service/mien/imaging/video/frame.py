"""One decoded frame, whatever it came from."""

import struct
from collections.abc import Iterator
from typing import Any, cast

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer

from mien.geometry import Array
from mien.imaging.pixels import upright
from mien.imaging.video.hdr import tone_map

# By the signs of a display matrix (a, b, c, d), which shows the stored point (x, y) at (ax + cy, bx + dy).
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


class VideoFrame:
    """`grey` and `rgb` are the picture as a player shows it. Each is computed when it is asked for.

    `time` is in seconds, or None for a pushed packet that brought none. `sound` has the sound's levels since the frame
    before, in decibels of full scale for each 20 ms, or is None where there is no sound.
    """

    def __init__(self, time: Any, stored: av.VideoFrame, pixel_aspect: float = 1) -> None:
        self.time, self._stored = time, stored
        self.sound: list[float] | None = None
        self._pixel_aspect = pixel_aspect if 0.25 <= pixel_aspect <= 4 else 1

    def __iter__(self) -> Iterator[Any]:
        """Unpacks as `time, rgb`."""
        return iter((self.time, self.rgb))

    @property
    def pixels(self) -> int:
        return self._stored.width * self._stored.height

    @property
    def grey(self) -> Array:
        """The luma plane. It may be a view of the decoder's own memory, and then cannot be written to."""
        format, plane = self._stored.format, self._stored.planes[0]
        first, *others = format.components
        has_luma_plane = first.is_luma and not format.has_palette and all(other.plane for other in others)
        if not has_luma_plane or not 8 <= first.bits <= 16 or format.is_big_endian or plane.line_size < 0:
            return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY)
        depth = np.uint8 if first.bits == 8 else np.uint16
        luma: Array = np.frombuffer(cast(bytes, plane), depth).reshape(plane.height, -1)[:, : plane.width]
        luma.flags.writeable = False  # later frames are decoded from it
        if first.bits > 8:
            luma = np.right_shift(luma, first.bits - 8, out=np.empty(luma.shape, np.uint8), casting="unsafe")
        return self._as_shown(luma)

    @property
    def rgb(self) -> Array:
        rgb = np.ascontiguousarray(self._stored.to_ndarray(format="rgb24", threads=1))
        return self._as_shown(tone_map(rgb, self._stored.color_trc))

    def _as_shown(self, pixels: Array) -> Array:
        if self._pixel_aspect != 1:  # camcorders and DVDs store pixels that are not square
            pixels = cv2.resize(pixels, (max(round(pixels.shape[1] * self._pixel_aspect), 1), len(pixels)))
        # The frame's own `side_data` makes a cycle, which would keep its pixels until the next garbage collection.
        side_data = SideDataContainer(self._stored)  # type: ignore[call-arg]
        if (matrix := side_data.get("DISPLAYMATRIX")) is None:
            return pixels
        a, b, _, c, d = np.sign(struct.unpack_from("5i", matrix)).tolist()
        return upright(pixels, _ORIENTATIONS.get((a, b, c, d), 1))
