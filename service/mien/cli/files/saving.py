"""The files of `mien analyze --save`. None replaces another, and none is left half written."""

import io
import os
import re
from itertools import count
from pathlib import Path

import orjson
from PIL import Image

from mien.cli.files.sources import PIPE, Playable
from mien.geometry import Array
from mien.imaging.video.reader import Sound
from mien.imaging.video.writer import VideoWriter
from mien.pipeline.outputs import FrameResult
from mien.reports.timeline import Timeline
from mien.stream import Stream

# Leaves room for an ending in the 255 bytes that a name may have.
_LONGEST_STEM = 200


def save_annotated(folder: Path, name: str, rgb: Array) -> None:
    (target,) = _unused_paths(folder, name, "annotated.jpg")
    _save(target, _encoded(rgb, "JPEG"))


class Recording:
    """The files that are saved for one video."""

    def __init__(self, folder: Path, name: str, source: Playable, stream: Stream) -> None:
        video, self._summary, self._picture = _unused_paths(
            folder, name, "annotated.mp4", "summary.json", "timeline.png"
        )
        # An address may come back with another kind of sound.
        self._writer = VideoWriter(video, source.fps, source.bit_rate, source.sound, copy_sound=not source.live)
        self._timeline, self._stream, self._empty = Timeline(), stream, True

    def add(self, rgb: Array, result: FrameResult) -> None:
        self._writer.write(result.time, rgb)
        self._timeline.add(result)
        self._empty = False

    def add_sound(self, sound: Sound) -> None:
        self._writer.write_sound(sound)

    def close(self) -> None:
        self._writer.close()
        if self._empty:
            return
        _save(self._summary, orjson.dumps(self._stream.summary().to_dict(), option=orjson.OPT_INDENT_2))
        _save(self._picture, _encoded(self._timeline.draw(), "PNG"))


def _unused_paths(folder: Path, name: str, *endings: str) -> list[Path]:
    """Paths named after a source, numbered if need be, so that no file is ever replaced."""
    path = "stdin" if name == PIPE else re.sub(r"^[^/]*://[^/]*", "", name)  # an address is named after its path
    stem = (Path(path).stem or "stream").encode()[:_LONGEST_STEM].decode(errors="ignore")
    choices = ([folder / f"{stem}{f'-{n}' if n > 1 else ''}.{ending}" for ending in endings] for n in count(1))
    return next(paths for paths in choices if not any(os.path.lexists(path) for path in paths))


def _encoded(rgb: Array, format: str) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, format, quality=92)
    return buffer.getvalue()


def _save(path: Path, data: bytes) -> None:
    try:
        path.write_bytes(data)
    except OSError as error:
        if path.exists():
            path.unlink()
        raise OSError(f"Cannot write {str(path)!r}: {error.strerror}.") from error
