"""A video, frame by frame. The WebSocket, the library and the command line all use it."""

from collections.abc import Mapping
from time import perf_counter
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from mien.errors import BadOption
from mien.imaging.decode import Source, load_picture
from mien.imaging.pyramid import Pyramid
from mien.imaging.video.frame import VideoFrame
from mien.pipeline.finder import load
from mien.pipeline.measures import Analysis
from mien.pipeline.model import Model
from mien.pipeline.options import StreamOptions
from mien.pipeline.outputs import FrameResult, measure
from mien.reports.notes import NoteTaker
from mien.results import Size, Summary
from mien.tracking.checkpoint import MOST_PEOPLE, SavedStream, SavedTrack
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
        self._notes = NoteTaker() if options.notes else None

    def push(self, frame: Source | VideoFrame, time: float | None = None, number: int | None = None) -> FrameResult:
        """Analyse the next frame, taken at `time` seconds. A bad one raises MienError, and the stream goes on.

        A caller that skips frames gives each one's `number`. A `VideoFrame` brings its sound, and its time.
        """
        began, sound = perf_counter(), None
        if isinstance(frame, VideoFrame):
            sound, time = frame.sound, frame.time if time is None else time
        number = self._next_frame if number is None else number
        self._next_frame = number + 1
        time = number / self._options.fps if (given := checked_time(time)) is None else given
        picture = _picture(frame) if isinstance(frame, VideoFrame) else load(frame, self._options)
        update = self._tracker.update(picture, time, sound)
        faces = measure(Analysis(self._model, picture, update.faces, self._options), self._fields)
        for face, known in zip(faces, update.people, strict=True):
            face.track, face.participant, face.signals = known
        result = FrameResult(
            image=Size(picture.width, picture.height),
            model=self._model.name,
            faces=faces,
            elapsed_ms=1000 * (perf_counter() - began),
            truncated=update.truncated,
            frame=number,
            time=time,
            events=update.events,
        )
        if self._notes:
            result.notes = self._notes.take(result, picture, update.faces, self.now) or None
        return result

    def summary(self) -> Summary:
        return self._tracker.summary()

    def reset(self) -> None:
        """Forget everybody. Frame and track numbers go on counting."""
        self._tracker.reset()

    @property
    def now(self) -> float:
        """Seconds on the stream's own clock."""
        return self._tracker.now

    def checkpoint(self, since: float = 0) -> dict[str, Any]:
        """What `resume` needs, as JSON. A person who has not changed `since` that `now` is None."""
        stream, people = self._tracker.save(since)
        packed = {str(number): each and each.packed() for number, each in people.items()}
        return {"stream": stream.packed(), "frame": self._next_frame, "people": packed}

    def resume(self, checkpoint: Mapping[str, Any]) -> tuple[int, float]:
        """Go on with the people, totals and clock of another stream. Returns the next frame's number and time."""
        try:
            given = _Checkpoint.model_validate(checkpoint)
            stream = SavedStream.unpacked(given.stream)
            self._tracker.restore(stream, map(SavedTrack.unpacked, given.people.values()))
        except ValueError as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise BadOption(f"The checkpoint cannot be resumed: {cause}. Start a new stream.") from None
        self._next_frame = given.frame
        return given.frame, stream.time + given.after


class _Checkpoint(BaseModel, defer_build=True):
    stream: str = Field(max_length=10_000)
    frame: int = Field(ge=0, le=10**9)  # the number of the next
    after: float = Field(default=0, ge=0, le=1e9)  # seconds since it was made
    people: dict[str, Annotated[str, Field(max_length=1_000_000)]] = Field(max_length=2 * MOST_PEOPLE)


def _picture(frame: VideoFrame) -> Pyramid:
    return Pyramid(load_picture(frame.grey).pixels, rgb=lambda: frame.rgb)
