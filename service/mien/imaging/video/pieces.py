"""Decodes a container that arrives in pieces."""

import threading
from collections import deque
from collections.abc import Iterator
from enum import Enum, auto
from queue import SimpleQueue
from typing import BinaryIO, cast

from mien.errors import DamagedImage, TooLarge
from mien.imaging.video.reader import Video, VideoFrame

_MOST_PACKET_BYTES = 64 << 20


class _State(Enum):
    HUNGRY = auto()
    DONE = auto()


class PieceDecoder:
    """A fault of the container itself ends the stream, and every later piece gets the same error until `flush`."""

    def __init__(self) -> None:
        self._reader: _Reader | None = None

    def decode(
        self, data: bytes, time: float | None = None, size: tuple[int, int] | None = None
    ) -> Iterator[VideoFrame]:
        self._reader = self._reader or _Reader()
        self._reader.add(data)
        return self._reader.frames()

    def flush(self) -> Iterator[VideoFrame]:
        try:
            if self._reader and not self._reader.failure:
                self._reader.ended = True
                yield from self._reader.frames()
        finally:
            self.close()

    def close(self) -> None:
        if self._reader:
            self._reader.stop()
        self._reader = None


class _Reader:
    """FFmpeg pulls its bytes, so it waits for them on a thread. That thread runs only while a caller waits for it."""

    def __init__(self) -> None:
        self.ended = self._stopped = False
        self.failure: Exception | None = None
        self._pieces: deque[memoryview] = deque()
        self._turns: SimpleQueue[None] = SimpleQueue()
        self._answers: SimpleQueue[VideoFrame | _State] = SimpleQueue()
        self._video: Video | None = None
        self._packet_bytes = self._reported = 0
        self._thread = threading.Thread(target=self._run, name="container", daemon=True)
        self._thread.start()

    def add(self, data: bytes) -> None:
        if data and not self.failure:
            self._pieces.append(memoryview(data))

    def frames(self) -> Iterator[VideoFrame]:
        while not self.failure and not self._stopped:
            self._turns.put(None)
            if not isinstance(answer := self._answers.get(), VideoFrame):
                break
            yield answer
        if self.failure:
            raise self.failure.with_traceback(None)
        if self._video and self._video.losses > self._reported:
            self._reported = self._video.losses
            raise DamagedImage("Some frames of this piece cannot be decoded. Send every piece, in order.")

    def stop(self) -> None:
        self._stopped = True
        self._turns.put(None)
        self._thread.join()

    def read(self, count: int) -> bytes:
        """Called by FFmpeg."""
        if self._packet_bytes > _MOST_PACKET_BYTES:
            self.failure = TooLarge(f"The last {_MOST_PACKET_BYTES >> 20} MB held no frame. Start a new stream.")
        while not (self._pieces or self.ended or self._stopped or self.failure):
            self._answer(_State.HUNGRY)
        if self._stopped or self.failure or not self._pieces:
            return b""
        piece = self._pieces.popleft()
        if len(piece) > count:
            self._pieces.appendleft(piece[count:])
        self._packet_bytes += min(len(piece), count)
        return bytes(piece[:count])

    def _run(self) -> None:
        self._turns.get()
        try:
            self._video = Video(cast(BinaryIO, self))
            for item in self._video.salvage():
                self._packet_bytes = 0
                if self._stopped:
                    break
                if isinstance(item, VideoFrame):
                    self._answer(item)
            if not self.ended:
                raise DamagedImage("The container has ended, or is damaged. Start a new stream.")
        except Exception as error:
            self.failure = self.failure or error
        self._pieces.clear()
        self._answers.put(_State.DONE)

    def _answer(self, answer: VideoFrame | _State) -> None:
        self._answers.put(answer)
        self._turns.get()
