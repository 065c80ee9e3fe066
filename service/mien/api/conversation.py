"""The stream protocol: what each message means, and its answers."""

from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import aclosing
from time import monotonic
from typing import Any, Literal

import orjson
from pydantic import PositiveInt

from mien.api.arrivals import Arrivals
from mien.api.bodies import from_base64, json_object
from mien.api.inbox import LAG_S, Inbox, Message, Packet
from mien.api.replies import error_message
from mien.effort import expect
from mien.errors import MalformedRequest, MienError
from mien.imaging.video.decoders import open_decoder
from mien.imaging.video.frame import VideoFrame
from mien.pipeline.options import StreamOptions
from mien.runtime.admission import Hold, decoder_bytes
from mien.runtime.metrics import Count
from mien.runtime.pool import Turn
from mien.runtime.service import Service
from mien.stream import Stream, checked_time

_COMMANDS = "summary", "reset", "end"
# Short enough that the frames after a checkpoint, if they are lost, count as one step and not as a gap.
_CHECKPOINT_S = 1.5
_AHEAD_BYTES, _BURST_BYTES = 1_000_000, 8_000_000


class SocketOptions(StreamOptions):
    mode: Literal["live", "every"] = "live"
    input: Literal["image", "h264", "hevc", "vp8", "vp9", "av1", "i420", "container"] = "image"
    width: PositiveInt | None = None
    height: PositiveInt | None = None
    checkpoints: bool = False


class Conversation:
    def __init__(self, service: Service, options: SocketOptions, hold: Hold, hold_frames: Hold) -> None:
        self._metrics, self._hold, self._hold_frames = service.metrics, hold, hold_frames
        self._stream = Stream(service.analyzer_for(options).model, options)
        self._decoder = None if options.input == "image" else open_decoder(options.input, options.width, options.height)
        self._live, self._size = options.mode == "live", (options.width, options.height)
        # Each such message is a frame by itself. It has a number even if it is bad, and can be dropped unread.
        self._standalone = options.input in ("image", "i420")
        self._arrivals = Arrivals(options.fps)
        self._opened_at = self._analysed_at = monotonic()
        self._next_frame = self._dropped = self._dropped_unread = self._bytes_in_work = self._pixels = 0
        self._checkpoints, self._saved_at = options.checkpoints, 0.0
        self._pool, self._turn, self._begun = service.pool, Turn(service.pool), False
        self.inbox = Inbox(_BURST_BYTES if self._live else _AHEAD_BYTES)

    async def receive(self, data: bytes | str) -> None:
        """Returns once there is room for the next. Raises MienError for a checkpoint that cannot be resumed."""
        message = self._packet(data, None) if isinstance(data, bytes) else self._text(data)
        if isinstance(message, dict):
            await self._resume(message)
        else:
            self.inbox.put(message)
        self._begun = True
        del data, message  # a quiet stream keeps no picture
        await self.inbox.has_room(drops=self._live and self._standalone)

    async def answer(self, message: Message) -> AsyncGenerator[bytes, None]:
        if isinstance(message, MienError):
            yield error_message(message)
        elif message == "reset":
            self._stream.reset()
            yield self.checkpoint(whole=True)
        elif message != "summary":
            async with aclosing(self._results(message)) as replies:
                async for reply in replies:
                    yield reply
        if message in ("summary", "end"):
            yield self.summary()

    def summary(self) -> bytes:
        return self._stream.summary().to_json()

    def checkpoint(self, whole: bool = False) -> bytes:
        """Empty unless the client asked for them."""
        since, self._saved_at = 0 if whole else self._saved_at, self._stream.now
        return orjson.dumps({"type": "checkpoint"} | self._stream.checkpoint(since)) if self._checkpoints else b""

    def close(self) -> None:
        if self._decoder:
            self._turn.finally_run(self._decoder.close)

    async def _resume(self, checkpoint: dict[str, Any]) -> None:
        if self._begun:
            raise MalformedRequest("`resume` must be a connection's first message.")
        self._next_frame, time = await self._pool.run("unpacking", lambda: self._stream.resume(checkpoint))
        self._opened_at, self._saved_at = monotonic() - time, self._stream.now

    def _text(self, text: str) -> Message | dict[str, Any]:
        try:
            document = json_object(text)
        except MienError as error:
            return error.with_traceback(None)
        if document.get("type") in _COMMANDS:
            return str(document["type"])
        if document.get("type") == "resume":
            return document
        if document.get("type") != "frame":
            return MalformedRequest(f'A text message\'s "type" must be one of: frame, resume, {", ".join(_COMMANDS)}.')
        self._size = document.get("width", self._size[0]), document.get("height", self._size[1])
        return self._packet(document.get("image"), document.get("time"))

    def _packet(self, data: Any, time: Any) -> Packet:
        self._metrics.add(Count.frames)
        if self._live and time is None:
            time = self._arrivals.time_of(monotonic() - self._opened_at)
        if self._live and self._standalone and self.inbox.behind:
            self._dropped_unread += self.inbox.drop_packets()
        packet = Packet(data, time, self._size)
        try:
            self._hold_memory(packet.length)
        except MienError as error:
            return packet._replace(data=error.with_traceback(None))
        return packet

    def _hold_memory(self, more: int = 0) -> None:
        self._hold(self._bytes_in_work + self.inbox.length + more)

    async def _results(self, packet: Packet | str) -> AsyncGenerator[bytes, None]:
        """Of a packet, or at the `end`, of the frames that the decoder still holds."""
        self._drop(self._dropped_unread)
        self._dropped_unread, self._bytes_in_work = 0, packet.length if isinstance(packet, Packet) else 0
        number = self._next_frame if self._standalone and isinstance(packet, Packet) else None
        late = self._live and self.inbox.behind
        try:
            async for replies in self._turn.iterate("analysis", self._analyse(packet, late)):
                for reply in replies:
                    yield reply
        except MienError as error:
            yield error_message(error, number)
        finally:
            self._next_frame = self._next_frame if number is None else number + 1
            self._bytes_in_work = 0
            self._hold_memory()

    def _analyse(self, packet: Packet | str, late: bool) -> Iterator[bytes]:
        """It runs on a worker. A frame that is passed over gives an empty reply."""
        for frame, time in self._frames(packet):
            if late and monotonic() - self._analysed_at < LAG_S:
                self._drop(1)
                yield b""
                continue
            self._next_frame += 1
            result = self._stream.push(frame, time, self._next_frame - 1)
            result.dropped, self._analysed_at = self._dropped, monotonic()
            yield result.to_json()
            if not self._saved_at or self._stream.now - self._saved_at >= _CHECKPOINT_S:
                yield self.checkpoint()

    def _frames(self, packet: Packet | str) -> Iterator[tuple[bytes | VideoFrame, Any]]:
        decoded: Iterable[VideoFrame] = ()
        if isinstance(packet, Packet):
            if isinstance(packet.data, MienError):
                raise packet.data
            data = packet.data if isinstance(packet.data, bytes) else from_base64(packet.data)
            if not self._decoder:
                yield data, packet.time
                return
            expect(pixels=self._pixels)
            decoded = self._decoder.decode(data, checked_time(packet.time), packet.size)
        elif self._decoder:
            decoded = self._decoder.flush()
        for frame in decoded:
            if not self._standalone and frame.pixels != self._pixels:
                self._resize(frame.pixels)
            yield frame, frame.time

    def _resize(self, pixels: int) -> None:
        assert self._decoder
        try:
            self._hold_frames(decoder_bytes(pixels))
        except MienError:
            self._decoder.close()
            raise
        self._pixels = pixels

    def _drop(self, count: int) -> None:
        if count:
            self._next_frame += count
            self._dropped += count
            self._metrics.add(Count.dropped_frames, count)
