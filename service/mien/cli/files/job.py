"""One run of `mien analyze`."""

import sys
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import cv2
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from mien.analyzer import Analyzer
from mien.cli.files.ahead import read_ahead
from mien.cli.files.saving import Recording, save_annotated
from mien.cli.files.sources import Playable, Source, name_of, opened
from mien.errors import MienError
from mien.imaging.decode import load_rgb
from mien.imaging.video.reader import Sound
from mien.pipeline.options import Options
from mien.reports.tables import Table


class Job:
    def __init__(
        self,
        analyzer: Analyzer,
        options: Options,
        table: Table,
        folder: Path | None,
        view: str,
        frames: bool,
        patience: float,
    ) -> None:
        self._frames, self._patience = frames, patience
        self._paint = partial(analyzer.draw, view=view)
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

    def run(self, sources: list[Source]) -> None:
        with self._progress:
            for source in self._progress.track(sources, description="Files"):
                name = name_of(source)
                try:
                    with opened(source, self._patience) as content:
                        if isinstance(content, bytes):
                            self._image(content, name)
                        else:
                            self._video(content, name)
                except MienError as error:
                    self.failed = True
                    self._table.write(name, error.to_dict() | {"type": "error"})
                    print(f"mien: {name!r}: {error}", file=sys.stderr)

    def _image(self, encoded: bytes, name: str) -> None:
        result = self._analyzer.run(encoded, self._options)
        self._table.write(name, result.to_dict())
        if self._folder:
            save_annotated(self._folder, name, self._paint(load_rgb(encoded), result))

    def _video(self, video: Playable, name: str) -> None:
        stream = self._analyzer.stream(**dict(self._options) | {"fps": video.fps, "notes": bool(self._folder)})
        thin = not self._frames and not self._folder  # a saved video shows every frame
        task = self._progress.add_task(escape(Path(name).name), total=video.frame_count)
        with ExitStack() as finish:  # also on Ctrl-C, which is how a camera ends
            finish.callback(self._progress.remove_task, task)
            recording = finish.enter_context(Recording(self._folder, name, video, stream)) if self._folder else None
            result = None  # a video without a frame has no summary
            finish.callback(lambda: result and self._table.write(name, stream.summary().to_dict()))
            for item in finish.enter_context(closing(read_ahead(video.play(thin)))):
                if isinstance(item, Sound):
                    if recording:
                        recording.add_sound(item)
                    continue
                result = stream.push(item)
                notes, result.notes = result.notes or [], None  # they are for the report alone
                if self._frames:
                    self._table.write(name, result.to_dict())
                if recording:
                    recording.add(result.time, self._paint(item.rgb, result), notes)
                self._progress.update(task, completed=round(item.time * video.fps) + 1)
