"""Frames for the benchmarks, from the labelled sets and clips."""

import os
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from mien.geometry import Array
from mien.imaging.decode import load_rgb
from mien.imaging.video.reader import Video
from mien.training.data import Data

DATA = Data(Path(os.environ.get("MIEN_DATA", Path(__file__).parents[2] / "shared/data")))


def clip(name: str, count: int | None = None) -> list[Array]:
    return [frame.rgb for frame in islice(Video(DATA.folder / "video" / name).frames(), count)]


def cover(rgb: Array, width: int, height: int) -> Array:
    """Scale a picture to fill a size, and cut off what is over."""
    scale = max(width / rgb.shape[1], height / rgb.shape[0]) * 1.001
    scaled = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    top, left = (scaled.shape[0] - height) // 2, (scaled.shape[1] - width) // 2
    return scaled[top : top + height, left : left + width].copy()


def stills(count: int) -> list[Array]:
    """Everyday portraits, each filling the height of a 640×480 picture."""
    portraits = [cover(load_rgb(sample.encoded), 480, 480) for sample in DATA.load("test", "300w")[:count]]
    return [np.pad(portrait, [(0, 0), (80, 80), (0, 0)], "edge") for portrait in portraits]


def gallery(side: int, count: int) -> list[Array]:
    """A 720p meeting view with `side`² tiles: three from clips, the rest swaying portraits."""
    width, height = 1280 // side, 720 // side
    clips = [clip(name, count) for name in ("webcam-expressions.mp4", "talking.mpg", "webcam-turning.mp4")]
    fronts = [sample for sample in DATA.load("test", "london") if "neutral_front" in sample.name]
    portraits = [cover(load_rgb(sample.encoded), width, height) for sample in fronts[: side * side - len(clips)]]
    frames = []
    for index in range(count):
        tiles = [cover(source[_to_and_fro(index, len(source))], width, height) for source in clips]
        for number, portrait in enumerate(portraits):
            sway = cv2.getRotationMatrix2D((width / 2, height), 4 * np.sin(index / 12 + number), 1)
            tiles.append(cv2.warpAffine(portrait, sway, (width, height), borderMode=cv2.BORDER_REPLICATE))
        grid = np.vstack([np.hstack(tiles[row * side : (row + 1) * side]) for row in range(side)])
        frames.append(np.pad(grid, [(0, 720 - grid.shape[0]), (0, 1280 - grid.shape[1]), (0, 0)]))
    return frames


def _to_and_fro(index: int, length: int) -> int:
    return length - 1 - abs(index % (2 * length - 2) - length + 1)
