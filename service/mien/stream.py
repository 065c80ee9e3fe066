"""A video, frame by frame. The WebSocket, the library and the command line all use it."""

from time import perf_counter
from typing import Annotated

from pydantic import Field

from mien.errors import BadOption
from mien.imaging.decode import Source
from mien.imaging.video.frame import VideoFrame
from mien.pipeline.finder import load
from mien.pipeline.measures import Analysis
from mien.pipeline.model import Model
from mien.pipeline.options import StreamOptions
from mien.pipeline.outputs import FrameResult, measure
from mien.results import Size, Summary
from mien.tracking.tracker import Tracker
from mien.validation import checked

_Time = Annotated[float, Field(ge=-1e11, le=1e11)] | None


def checked_time(time: object) -> float | None:
    try:
        return checked(_Time, time, "time")
    except BadOption:
        raise BadOption(f"`time` cannot be {time!r:.80}. It must be a number of seconds, not milliseconds.") from None


class Stream:
    """Feed it frames in order, from one thread at a time."""

    def __init__(self, model: Model, options: StreamOptions) -> None:
        self._model, self._options, self._fields = model, options, model.fields(options)
        self._tracker, self._next_frame = Tracker(model, options), 0

    def push(self, frame: Source | VideoFrame, time: float | None = None, number: int | None = None) -> FrameResult:
        """Analyse the next frame, taken at `time` seconds. A bad one raises MienError, and the stream goes on.

        A caller that skips frames gives each one's `number`. A `VideoFrame` brings its sound, and its time.
        """
        began, sound = perf_counter(), None
        if isinstance(frame, VideoFrame):
            sound, time = frame.sound, frame.time if time is None else time
            frame = frame.grey
        number = self._next_frame if number is None else number
        self._next_frame = number + 1
        time = number / self._options.fps if (given := checked_time(time)) is None else given
        picture = load(frame, self._options)
        update = self._tracker.update(picture, time, sound)
        faces = measure(Analysis(self._model, picture, update.faces, self._options), self._fields)
        for face, track, signals in zip(faces, update.numbers, update.signals, strict=True):
            face.track, face.signals = track, signals
        return FrameResult(
            image=Size(picture.width, picture.height),
            model=self._model.name,
            faces=faces,
            elapsed_ms=1000 * (perf_counter() - began),
            truncated=update.truncated,
            frame=number,
            time=time,
            events=update.events,
        )

    def summary(self) -> Summary:
        return self._tracker.summary()

    def reset(self) -> None:
        """Forget everybody. Frame and track numbers go on counting."""
        self._tracker.reset()
