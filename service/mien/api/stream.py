"""The WebSocket route."""

import asyncio
import logging
from contextlib import suppress
from time import monotonic
from typing import Any

import orjson
from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from mien.api.bodies import from_base64, json_object
from mien.api.inbox import Frame, Inbox, Message
from mien.errors import Busy, MalformedRequest, MienError
from mien.options import choice, parse
from mien.runtime.service import Service

_POLICY_VIOLATION, _TRY_AGAIN_LATER = 1008, 1013

logger = logging.getLogger(__name__)


def stream_routes(service: Service) -> APIRouter:
    router = APIRouter()

    @router.websocket("/v1/stream")
    async def stream(socket: WebSocket) -> None:
        with suppress(WebSocketDisconnect):
            # A browser cannot read a refused handshake, so refusals are sent as messages.
            await socket.accept()
            try:
                with service.streams.slot():
                    await _Connection(service, socket).serve()
            except MienError as error:
                await _send(socket, _error_reply(error))
                await socket.close(_TRY_AGAIN_LATER if isinstance(error, Busy) else _POLICY_VIOLATION)

    return router


class _Connection:
    """Reads the socket all the time, while answering one message after another."""

    def __init__(self, service: Service, socket: WebSocket) -> None:
        options: dict[str, Any] = dict(socket.query_params)
        self._live = parse({"mode": options.pop("mode", "live")}, {"mode": choice("live", "every")})["mode"] == "live"
        self._stream = service.analyzer_for(options).stream(**options)
        self._socket, self._pool, self._inbox = socket, service.pool, Inbox(newest_wins=self._live)
        self._frames_received, self._opened_at = 0, monotonic()

    async def serve(self) -> None:
        tasks = [asyncio.create_task(self._read()), asyncio.create_task(self._answer())]
        try:
            await next(asyncio.as_completed(tasks))
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _read(self) -> None:
        while (event := await self._socket.receive())["type"] == "websocket.receive":
            binary = event.get("bytes")
            await self._inbox.put(self._text_message(event["text"]) if binary is None else self._frame(binary, None))

    def _text_message(self, text: str) -> Message:
        try:
            document = json_object(text)
        except MalformedRequest as error:
            return error
        if document.get("type") == "frame":
            return self._frame(document.get("image"), document.get("time"))
        if document.get("type") in ("summary", "reset"):
            return str(document["type"])
        return MalformedRequest('A text message\'s "type" must be one of: frame, summary, reset.')

    def _frame(self, image: Any, time: Any) -> Frame:
        if time is None and self._live:
            time = monotonic() - self._opened_at
        self._frames_received += 1
        return Frame(self._frames_received - 1, image, time)

    async def _answer(self) -> None:
        while True:
            message = await self._inbox.get()
            if isinstance(message, Frame):
                await _send(self._socket, await self._pool.run(self._analyse, message))
            elif isinstance(message, MienError):
                await _send(self._socket, _error_reply(message))
            elif message == "summary":
                await _send(self._socket, self._stream.summary().to_dict())
            else:
                self._stream.reset()

    def _analyse(self, frame: Frame) -> dict[str, Any]:
        dropped = self._inbox.dropped
        try:
            image = frame.image if isinstance(frame.image, bytes) else from_base64(frame.image)
            return self._stream.push(image, frame.time, frame.number).to_dict() | {"dropped": dropped}
        except MienError as error:
            return _error_reply(error, frame.number)
        except Exception:
            logger.exception("Frame %d failed", frame.number)
            return _error_reply(MienError("The server failed on this frame. Its log has the cause."), frame.number)


def _error_reply(error: MienError, frame: int | None = None) -> dict[str, Any]:
    return error.to_dict() | {"type": "error", "frame": frame}


async def _send(socket: WebSocket, document: dict[str, Any]) -> None:
    try:
        await socket.send_text(orjson.dumps(document).decode())
    except RuntimeError as error:  # how a send to a socket that has just closed fails
        raise WebSocketDisconnect from error
