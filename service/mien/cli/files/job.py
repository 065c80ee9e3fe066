"""One run of `mien analyze`."""

import os
import sys
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import cv2
import orjson
from PIL import Image
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from mien.analysis.analyzer import Analyzer
from mien.analysis.stream import Stream
from mien.cli.files.sources import is_video
from mien.cli.files.tables import CsvTable, JsonLines
from mien.errors import MienError
from mien.geometry import Array
from mien.imaging.decode import load_rgb
from mien.imaging.overlay import draw_faces
from mien.imaging.timeline import Timeline
from mien.imaging.video import Video, VideoWriter
from mien.options import Options
from mien.results import FrameResult


class Job:
    def __init__(self, analyzer: Analyzer, options: Options, table: JsonLines | CsvTable, folder: Path | None) -> None:
        self._analyzer, self._options, self._table, self._folder = analyzer, options, table, folder
        # A bar would be torn up by results that go to the same terminal.
        hidden = not sys.stderr.isatty() or sys.stdout.isatty()
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        self._progress = Progress(*columns, console=Console(stderr=True), redirect_stdout=False, disable=hidden)
        self.failed = False
        cv2.setNumThreads(1)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)

    def run(self, sources: list[Path | int]) -> None:
        with self._progress:
            for source in self._progress.track(sources, description="Files"):
                name = f"camera-{source}" if isinstance(source, int) else os.fsencode(source).decode(errors="replace")
                try:
                    if isinstance(source, int) or is_video(source):
                        self._video(source, name)
                    else:
                        self._image(source, name)
                except MienError as error:
                    self.failed = True
                    detail = str(error).encode(errors="replace").decode()
                    self._table.write(name, error.to_dict() | {"type": "error", "detail": detail})
                    print(f"mien: {name!r}: {error}", file=sys.stderr)

    def _image(self, path: Path, name: str) -> None:
        result = self._analyzer.run(path, self._options)
        self._table.write(name, result.to_dict())
        if self._folder:
            (target,) = _unused_paths(self._folder, name, "annotated.jpg")
            Image.fromarray(draw_faces(load_rgb(path), result.faces)).save(target, quality=92)

    def _video(self, source: Path | int, name: str) -> None:
        video = Video(source)
        stream = Stream(self._analyzer.model, self._options, video.fps)
        task = self._progress.add_task(escape(Path(name).name), total=video.frame_count)
        with ExitStack() as finish:  # also on Ctrl-C, which is how a camera ends
            finish.callback(self._progress.remove_task, task)
            recording = (
                finish.enter_context(closing(_Recording(self._folder, name, video.fps, stream)))
                if self._folder
                else None
            )
            finish.callback(lambda: self._table.write(name, stream.summary().to_dict()))
            for time, rgb in finish.enter_context(closing(video.frames())):
                result = stream.push(rgb, time)
                self._table.write(name, result.to_dict())
                if recording:
                    recording.add(rgb, result)
                self._progress.advance(task)


class _Recording:
    """The files that are saved for one video."""

    def __init__(self, folder: Path, name: str, fps: float, stream: Stream) -> None:
        video, self._summary, self._picture = _unused_paths(
            folder, name, "annotated.mp4", "summary.json", "timeline.png"
        )
        self._writer, self._timeline, self._stream = VideoWriter(video, fps), Timeline(), stream

    def add(self, rgb: Array, result: FrameResult) -> None:
        self._writer.write(result.time, draw_faces(rgb, result.faces))
        self._timeline.add(result)

    def close(self) -> None:
        self._writer.close()
        self._summary.write_bytes(orjson.dumps(self._stream.summary().to_dict(), option=orjson.OPT_INDENT_2))
        Image.fromarray(self._timeline.draw()).save(self._picture)


def _unused_paths(folder: Path, name: str, *endings: str) -> list[Path]:
    """Paths named after a source, numbered if need be, so that no file is ever replaced."""
    stem = Path(name).stem
    choices = ([folder / f"{stem}{f'-{n}' if n > 1 else ''}.{ending}" for ending in endings] for n in count(1))
    return next(paths for paths in choices if not any(os.path.lexists(path) for path in paths))
