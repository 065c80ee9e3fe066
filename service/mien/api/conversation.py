"""The stream protocol: what each message means, and its answer."""

from time import monotonic
from typing import Any, Literal

import orjson

from mien.api.bodies import from_base64, json_object
from mien.api.inbox import Frame, Inbox, Message, Refusal
from mien.errors import Busy, MalformedRequest, MienError
from mien.pipeline.options import StreamOptions
from mien.runtime.admission import Hold
from mien.runtime.metrics import Count
from mien.runtime.service import Service
from mien.stream import Stream


class SocketOptions(StreamOptions):
    mode: Literal["live", "every"] = "live"


class Conversation:
    def __init__(self, service: Service, options: SocketOptions, hold: Hold) -> None:
        self._live, self._stream = options.mode == "live", Stream(service.analyzer_for(options).model, options)
        self._pool, self._metrics, self._hold = service.pool, service.metrics, hold
        self._received, self._dropped, self._bytes_in_work, self._opened_at = 0, 0, 0, monotonic()
        self.inbox = Inbox()

    def receive(self, data: bytes | str) -> None:
        self.inbox.put(self._frame(data, None, len(data)) if isinstance(data, bytes) else self._text(data))

    def _text(self, text: str) -> Message:
        try:
            document = json_object(text)
        except MienError as error:
            return Refusal(error.with_traceback(None))
        if document.get("type") == "frame":
            return self._frame(document.get("image"), document.get("time"), len(text))
        if document.get("type") in ("summary", "reset"):
            return str(document["type"])
        return Refusal(MalformedRequest('A text message\'s "type" must be one of: frame, summary, reset.'))

    def _frame(self, image: Any, time: Any, size: int) -> Message:
        number = self._received
        self._received += 1
        self._metrics.add(Count.frames)
        if self._live:
            time = monotonic() - self._opened_at if time is None else time
            if dropped := self.inbox.drop_frames():
                self._dropped += dropped
                self._metrics.add(Count.dropped_frames, dropped)
        try:
            self._hold(self._bytes_in_work + self.inbox.size + size)
        except Busy as error:
            return Refusal(error.with_traceback(None), number)
        return Frame(number, image, time, size)

    async def answer(self, message: Message) -> str | None:
        if isinstance(message, Frame):
            return await self._result(message)
        if isinstance(message, Refusal):
            return error_message(*message)
        if message == "summary":
            return self.summary()
        self._stream.reset()
        return None

    def summary(self) -> str:
        return self._stream.summary().to_json().decode()

    async def _result(self, frame: Frame) -> str:
        image, dropped, self._bytes_in_work = frame.image, self._dropped, frame.size

        def analyse() -> str:
            result = self._stream.push(image, frame.time, frame.number)
            result.dropped = dropped
            return result.to_json().decode()

        try:
            if not isinstance(image, bytes):
                image = await self._pool.run("unpacking", lambda: from_base64(frame.image))
            return await self._pool.run("analysis", analyse)
        except MienError as error:
            return error_message(error, frame.number)
        finally:
            self._bytes_in_work = 0
            self._hold(self.inbox.size)


def error_message(error: MienError, frame: int | None = None) -> str:
    return orjson.dumps(error.to_dict() | {"type": "error", "frame": frame}).decode()
