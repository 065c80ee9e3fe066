"""The files of `mien analyze --save`. None replaces another, and none is left half written."""

import io
import os
import re
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Self

import orjson
from PIL import Image

from mien.cli.files.sources import PIPE, Playable
from mien.errors import MienError
from mien.geometry import Array
from mien.imaging.video.reader import Sound
from mien.imaging.video.writer import VideoWriter
from mien.reports.meeting import Meeting
from mien.reports.report import write_report
from mien.reports.timeline import draw_timeline
from mien.results import Note
from mien.stream import Stream

# Leaves room for an ending in the 255 bytes that a name may have.
_LONGEST_STEM = 200


def save_annotated(folder: Path, name: str, rgb: Array) -> None:
    (target,) = _unused_paths(folder, name, "annotated.jpg")
    _save(target, _encoded(rgb, "JPEG"))


class Recording:
    """The files that are saved for one video."""

    def __init__(self, folder: Path, name: str, source: Playable, stream: Stream) -> None:
        video, self._summary, self._picture, self._report = _unused_paths(
            folder, name, "annotated.mp4", "summary.json", "timeline.png", "report.html"
        )
        # An address may come back with another kind of sound.
        self._writer = VideoWriter(video, source.fps, source.bit_rate, source.sound, copy_sound=not source.live)
        self._title = "Piped video" if name == PIPE else name if "://" in name else Path(name).name
        self._stream, self._live, self._notes = stream, source.live, list[Note]()
        self._started: datetime | None = None

    def __enter__(self) -> Self:
        return self

    def add(self, time: float, rgb: Array, notes: list[Note]) -> None:
        self._started = self._started or datetime.now().astimezone()
        self._notes += notes
        self._writer.write(time, rgb)

    def add_sound(self, sound: Sound) -> None:
        self._writer.write_sound(sound)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._writer.close()
        if not self._started:
            return
        summary = self._stream.summary().to_dict()
        meeting = Meeting(self._title, summary, self._notes, self._started if self._live else None)
        if isinstance(error, MienError):
            meeting.problem = str(error)
        elif error and not self._live:  # a camera has no other end
            meeting.problem = "The analysis was stopped before the end of the video."
        _save(self._summary, orjson.dumps(summary, option=orjson.OPT_INDENT_2))
        _save(self._picture, _encoded(draw_timeline(meeting), "PNG"))
        _save(self._report, write_report(meeting).encode(errors="replace"))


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
