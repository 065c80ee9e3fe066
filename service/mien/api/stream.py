"""The WebSocket route, and a connection's life from its start to each of its ends."""

import asyncio
from contextlib import aclosing, closing, suppress
from time import monotonic

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from fastapi.params import Depends

from mien.api.conversation import Conversation, SocketOptions
from mien.api.replies import error_message, problems
from mien.api.routes import served
from mien.errors import MalformedRequest, MienError, NotReady
from mien.pipeline.outputs import FrameResult
from mien.results import Summary
from mien.runtime.service import Service
from mien.validation import checked

_SUBPROTOCOL = "mien"
_GOING_AWAY, _POLICY_VIOLATION, _SERVICE_RESTART, _TRY_AGAIN_LATER = 1001, 1008, 1012, 1013
_LAST_ANSWERS_S, _FAREWELL_S = 4, 1


def stream_routes(service: Service, key: list[Depends]) -> APIRouter:
    router, kind = APIRouter(prefix="/v1", tags=["Video"]), served(SocketOptions, service)
    limit = b"x-max-frame-bytes", b"%d" % service.settings.most_frame_bytes

    @router.get("/stream", response_model=FrameResult | Summary, responses=problems(400, 401, 403), dependencies=key)
    async def stream_protocol() -> None:
        """A WebSocket. Send each frame as a binary message, and read a `FrameResult` or a problem for it.

        `{"type": "summary"}` asks for a `Summary`. `docs/streams.md` in the source has the options and the protocol.
        """
        raise MalformedRequest("This route is a WebSocket. Connect to it with ws:// or wss://.")

    @router.websocket("/stream")
    async def stream(socket: WebSocket) -> None:
        with suppress(WebSocketDisconnect):
            # A browser cannot read a refused handshake, so refusals are sent as messages.
            await socket.accept(_SUBPROTOCOL if _SUBPROTOCOL in socket.scope["subprotocols"] else None, [limit])
            try:
                if service.stopping.is_set():
                    raise NotReady("The server is stopping. Connect again.")
                service.check_warm()
                options = checked(kind, dict(socket.query_params))
                with (
                    service.streams.slot(),
                    service.memory.share() as hold,
                    service.memory.share() as hold_frames,
                    closing(Conversation(service, options, hold, hold_frames)) as conversation,
                ):
                    await _Connection(service, socket, conversation).serve()
            except MienError as error:
                await _send(socket, error_message(error, closing=True))
                await socket.close(_TRY_AGAIN_LATER if error.status == 503 else _POLICY_VIOLATION)

    return router


class _Connection:
    """Reads the socket all the time, while answering one message after another."""

    def __init__(self, service: Service, socket: WebSocket, conversation: Conversation) -> None:
        self._service, self._socket, self._conversation = service, socket, conversation
        self._answered_at = monotonic()

    async def serve(self) -> None:
        jobs = self._read(), self._answer(), self._fall_idle(), self._service.stopping.wait()
        reading, answering, idle, _ = tasks = [asyncio.create_task(job) for job in jobs]
        try:
            done = (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]
            for task in done:
                task.result()
            if reading not in done:
                reading.cancel()
                code, reason = (_GOING_AWAY, "idle") if idle in done else (_SERVICE_RESTART, "stopping")
                await self._take_leave(answering, code, reason)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _read(self) -> None:
        while (event := await self._socket.receive())["type"] == "websocket.receive":
            await self._conversation.receive(event.pop("bytes" if event.get("bytes") is not None else "text"))

    async def _answer(self) -> None:
        while (message := await self._conversation.inbox.get()) is not None:
            async with aclosing(self._conversation.answer(message)) as replies:
                async for reply in replies:
                    await _send(self._socket, reply)
                    self._answered_at = monotonic()
            del message  # a quiet stream keeps no picture
            self._answered_at = monotonic()

    async def _fall_idle(self) -> None:
        """Ends when nothing has been answered for long: the client has stopped sending, or stopped reading."""
        while (left := self._answered_at + self._service.settings.idle_seconds - monotonic()) > 0:
            await asyncio.sleep(left)

    async def _take_leave(self, answering: asyncio.Task[object], code: int, reason: str) -> None:
        """Answer what was taken in, as far as time allows, and close with the summary if the client reads."""
        self._conversation.inbox.put(None)
        with suppress(TimeoutError):
            await asyncio.wait_for(answering, _LAST_ANSWERS_S)
        with suppress(TimeoutError):
            async with asyncio.timeout(_FAREWELL_S):
                await _send(self._socket, self._conversation.checkpoint())
                await _send(self._socket, self._conversation.summary())
                await self._socket.close(code, reason)


async def _send(socket: WebSocket, text: bytes) -> None:
    try:
        if text:
            await socket.send_text(text.decode())
    except RuntimeError as error:  # how a send to a socket that has just closed fails
        raise WebSocketDisconnect from error
