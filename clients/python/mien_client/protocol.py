"""The stream protocol without its socket, for the sync and the async stream."""

import json
from base64 import b64encode
from collections import deque
from collections.abc import Mapping
from time import monotonic
from typing import Any

from mien_client.calls import Image, encoded
from mien_client.errors import MienError
from mien_client.reading import read
from mien_client.results import FrameResult, Summary
from mien_client.server import Server

SUMMARY, RESET, END = (json.dumps({"type": name}) for name in ("summary", "reset", "end"))

_PIECE_BYTES = 1_000_000
_STANDALONE = "image", "i420"  # each such message is one frame


class BaseStream:
    """A new connection goes on with the people, totals and clock of the last checkpoint that the old one sent.

    If a server cannot resume that, the error is raised, and the stream starts anew. `earlier` then gets the last
    summary that the old connection sent.
    """

    def __init__(self, server: Server, options: Mapping[str, Any]) -> None:
        self._server, self._input = server, options["input"]
        self._url, self._resends = server.stream_url({**options, "checkpoints": True}), options["mode"] == "every"
        self._answers: list[FrameResult | MienError] = []
        self._unanswered: deque[tuple[int, bytes | str]] = deque()  # frames sent ahead, to be sent again
        self._checkpoint: dict[str, Any] | None = None
        self._farewell: Summary | None = None
        self._sent = self._answered = self._most_bytes = 0
        self._saved_at = self._heard_at = 0.0
        self._needs_head: bool | None = None  # whether the container that is being sent is lost with its connection
        self.connections = 0
        self.earlier: list[Summary] = []

    def _opened(self, headers: Mapping[str, str]) -> list[bytes | str]:
        """The messages that a new connection begins with."""
        self.connections += 1
        self._most_bytes = int(headers.get("x-max-frame-bytes", 16_000_000))
        self._answered = self._answered if self._checkpoint else 0
        frames = [message for _, message in self._unanswered]
        self._unanswered, self._sent = deque(enumerate(frames, self._answered)), self._answered + len(frames)
        if not self._checkpoint:
            return frames
        now = {"type": "resume", "frame": self._answered, "after": monotonic() - self._saved_at}
        return [json.dumps(self._checkpoint | now), *frames]

    def _messages(self, frame: Image, time: float | None, size: tuple[int, int] | None) -> list[bytes | str]:
        data = encoded(frame)
        if self._input == "container":
            return [data[start : start + _PIECE_BYTES] for start in range(0, len(data), _PIECE_BYTES)]
        if time is None and size is None:
            return [data]
        more = {"time": None if time is None else float(time)} | dict(
            zip(("width", "height"), size or (), strict=False)
        )
        return [json.dumps({"type": "frame", "image": b64encode(data).decode(), **more})]

    def _count(self, message: bytes | str) -> None:
        """Call it before a frame is sent. The server would close the connection on one that is too large."""
        if len(message) > self._most_bytes:
            raise MienError(f"The frame is over {self._most_bytes:,} bytes. Send a smaller one.", "too_large", 413)
        self._sent += 1

    def _check_pushable(self) -> None:
        if self._input not in _STANDALONE:
            raise ValueError(f"A message of {self._input} need not hold one frame. Use `send` and `results`.")

    def _sent_ahead(self, message: bytes | str) -> None:
        if self._input == "container" and self._needs_head is None:
            self._needs_head = not message.startswith(b"G")  # type: ignore[arg-type]
        if self._resends and self._input in _STANDALONE:
            self._unanswered.append((self._sent - 1, message))

    def _lost(self, error: MienError) -> None:
        """Raises the error if the caller must act on it."""
        if error.closing and error.status != 503 and self._checkpoint:
            self.earlier += filter(None, [self._farewell])
            self._checkpoint = self._farewell = None
        needs_head, self._needs_head = self._needs_head, None
        if needs_head:  # only MPEG-TS can be joined in the middle
            raise error

    def _read(self, text: str | bytes) -> Summary | int | None:
        """Keeps a result or an error for `results`, and returns its frame's number. A summary is returned itself."""
        message = json.loads(text)
        if message["type"] == "checkpoint":
            known = self._checkpoint["people"] if self._checkpoint else {}
            people = {track: saved or known.get(track) for track, saved in message["people"].items()}
            self._checkpoint = message | {"people": {track: saved for track, saved in people.items() if saved}}
            self._saved_at = self._heard_at  # it is of the last frame, however much later it comes
            return None
        if message["type"] == "summary":
            self._farewell = read(Summary, message)
            return None if self._unanswered else self._farewell  # or it is from a server that stops
        if message.get("closing"):
            raise MienError.from_problem(message)
        failed = message["type"] == "error"
        self._answers.append(MienError.from_problem(message) if failed else read(FrameResult, message))
        if message["frame"] is not None:
            self._answered, self._heard_at = message["frame"] + 1, monotonic()
            while self._unanswered and self._unanswered[0][0] < self._answered:
                self._unanswered.popleft()
        return message["frame"]

    def _answers_last(self, text: str | bytes) -> bool:
        """Whether this is the answer to the frame that was sent last."""
        return self._read(text) == self._sent - 1

    def _pushed(self) -> FrameResult:
        if isinstance(answer := self._answers.pop(), MienError):
            raise answer
        return answer

    def _taken(self) -> list[FrameResult | MienError]:
        answers, self._answers = self._answers, []
        return answers
