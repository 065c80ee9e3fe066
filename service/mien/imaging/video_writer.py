"""Writing videos."""

from pathlib import Path

import cv2

from mien.geometry import Array
from mien.imaging.containers import is_cut_short
from mien.imaging.video import opencv_name

_LONGEST_PAUSE_S = 10


class VideoWriter:
    """Writes an MP4 at a constant rate, repeating or skipping frames to keep them at their times."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps, self._written = path, fps, 0
        self._writer: cv2.VideoWriter | None = None

    def write(self, time: float, rgb: Array) -> None:
        if self._writer is None:
            self._size, self._began = (rgb.shape[1], rgb.shape[0]), time
            self._writer = cv2.VideoWriter(
                opencv_name(self._path), cv2.VideoWriter.fourcc(*"mp4v"), self._fps, self._size
            )
            if not self._writer.isOpened():
                raise OSError(f"Cannot write {str(self._path)!r}.")
        bgr = cv2.cvtColor(cv2.resize(rgb, self._size), cv2.COLOR_RGB2BGR)
        # A camera's clock can jump by hours, which must not fill the disk.
        self._began = max(self._began, time - self._written / self._fps - _LONGEST_PAUSE_S)
        while self._written <= round((time - self._began) * self._fps):
            self._writer.write(bgr)
            self._written += 1

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()  # OpenCV reports no failed write, so look at the file
            if self._written and (not self._path.stat().st_size or is_cut_short(self._path)):
                self._path.unlink()
                raise OSError(f"Cannot finish {str(self._path)!r}. Is the disk full?")
