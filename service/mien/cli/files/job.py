"""One run of `mien analyze`."""

import os
import sys
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import cv2
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from mien.analyzer import Analyzer
from mien.cli.files.saving import Recording, save_annotated
from mien.cli.files.sources import is_video
from mien.cli.files.tables import CsvTable, JsonLines
from mien.errors import MienError
from mien.imaging.decode import load_rgb, read_file
from mien.imaging.video import Video
from mien.pipeline.options import Options

# Names that are not UTF-8 stay apart, and stay valid text.
_ESCAPE = "backslashreplace"


class Job:
    def __init__(
        self, analyzer: Analyzer, options: Options, table: JsonLines | CsvTable, folder: Path | None, view: str
    ) -> None:
        self._paint = partial(analyzer.repaint, view=view)
        self._analyzer, self._options, self._table, self._folder = analyzer, options, table, folder
        # A bar would be torn up by results that go to the same terminal.
        hidden = not sys.stderr.isatty() or sys.stdout.isatty()
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        self._progress = Progress(*columns, console=Console(stderr=True), redirect_stdout=False, disable=hidden)
        self.failed = False
        cv2.setNumThreads(1)
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)

    def run(self, sources: list[Path | int]) -> None:
        with self._progress:
            for source in self._progress.track(sources, description="Files"):
                name = f"camera-{source}" if isinstance(source, int) else os.fsencode(source).decode(errors=_ESCAPE)
                try:
                    if isinstance(source, int) or is_video(source):
                        self._video(source, name)
                    else:
                        self._image(source, name)
                except MienError as error:
                    self.failed = True
                    self._table.write(name, error.to_dict() | {"type": "error"})
                    print(f"mien: {name!r}: {error}", file=sys.stderr)

    def _image(self, path: Path, name: str) -> None:
        encoded = read_file(path)  # once, as it may be a pipe
        result = self._analyzer.run(encoded, self._options)
        self._table.write(name, result.to_dict())
        if self._folder:
            save_annotated(self._folder, name, self._paint(load_rgb(encoded), result.faces))

    def _video(self, source: Path | int, name: str) -> None:
        video = Video(source)
        stream = self._analyzer.stream(video.fps, **dict(self._options))
        task = self._progress.add_task(escape(Path(name).name), total=video.frame_count)
        with ExitStack() as finish:  # also on Ctrl-C, which is how a camera ends
            finish.callback(self._progress.remove_task, task)
            recording = (
                finish.enter_context(closing(Recording(self._folder, name, video.fps, stream)))
                if self._folder
                else None
            )
            finish.callback(lambda: self._table.write(name, stream.summary().to_dict()))
            for time, rgb in finish.enter_context(closing(video.frames())):
                result = stream.push(rgb, time)
                self._table.write(name, result.to_dict())
                if recording:
                    recording.add(self._paint(rgb, result.faces), result)
                self._progress.advance(task)
