"""Reads a request's body within the limits, admits it, and stops its work if the caller leaves."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager
from tempfile import SpooledTemporaryFile
from time import perf_counter
from typing import Any, BinaryIO

from fastapi import Request
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from mien.errors import Busy, MalformedRequest, NotReady, TooLarge, TooSlow
from mien.runtime.admission import Admission, Hold
from mien.runtime.service import Service

_MEGABYTE = 1_000_000


@asynccontextmanager
async def admitted(request: Request, service: Service) -> AsyncIterator[bytes]:
    """The body. The request keeps its slot and its share of the memory until the block ends."""
    limit = service.settings.max_bytes
    _refuse_unread(request, service, service.requests, limit)
    with service.memory.share() as hold:
        body = b"".join([chunk async for chunk in _chunks(request, service, hold, limit, patient_for=limit)])
        with service.requests.slot(), while_connected(request.receive):
            yield body


@asynccontextmanager
async def spooled(request: Request, service: Service) -> AsyncIterator[BinaryIO]:
    """The body, or its part `file`. Past a megabyte it is on disk, in a file that has no name."""
    limit = service.settings.max_video_bytes
    _refuse_unread(request, service, service.streams, limit)
    with service.disk.share() as hold:
        try:
            async with aclosing(_chunks(request, service, hold, limit, patient_for=_MEGABYTE)) as chunks:
                is_form = request.headers.get("content-type", "").lower().startswith("multipart/")
                upload = await (_form_file(request, chunks) if is_form else _raw_file(chunks))
        except OSError as error:
            raise Busy(f"The recording cannot be spooled: {error.strerror}. The server needs room in TMPDIR.") from None
        with upload.file as file:
            file.seek(0)
            yield file


def _refuse_unread(request: Request, service: Service, admission: Admission, limit: int) -> None:
    service.check_warm()
    _check_size(int(request.headers.get("content-length", 0)), limit)
    if admission.shedding:
        raise Busy(admission.refusal)


async def _raw_file(chunks: AsyncIterator[bytes]) -> UploadFile:
    file: Any = SpooledTemporaryFile(_MEGABYTE)  # noqa: SIM115
    upload = UploadFile(file)
    try:
        async for chunk in chunks:
            await upload.write(chunk)
    except BaseException:
        file.close()
        raise
    return upload


async def _form_file(request: Request, chunks: AsyncGenerator[bytes, None]) -> UploadFile:
    try:
        form = await MultiPartParser(request.headers, chunks, max_files=1, max_fields=16, max_part_size=10_000).parse()
    except (MultiPartException, FormParserError) as error:
        raise MalformedRequest(
            f"{str(error).rstrip('.')}. Send the recording as one file, in a part named `file`."
        ) from None
    if not isinstance(upload := form.get("file"), UploadFile):
        await form.close()
        raise MalformedRequest("The form has no file in a part named `file`. Send the recording under that name.")
    return upload


async def _chunks(
    request: Request, service: Service, hold: Hold, limit: int, patient_for: int
) -> AsyncGenerator[bytes, None]:
    """Bytes count as they arrive, so a stated length reserves nothing. Each `patient_for` get the upload's time."""
    size, began, seconds, loop = 0, perf_counter(), service.settings.upload_seconds, asyncio.get_running_loop()
    due, more = loop.time() + seconds, True
    waiting: asyncio.Timeout | None = None

    def evict() -> None:
        nonlocal due
        due = 0
        if waiting and not waiting.expired():
            waiting.reschedule(0)

    service.lobby.enter(evict)
    try:
        while more:
            async with asyncio.timeout_at(due) as waiting:
                message = await request.receive()
            waiting = None
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunk, more = message["body"], message["more_body"]
            if due and (size + len(chunk)) // patient_for > size // patient_for:
                due = loop.time() + seconds
            size += len(chunk)
            _check_size(size, limit)
            hold(size)
            service.lobby.enter(evict, size)
            yield chunk
    except TimeoutError:
        if not due:
            raise Busy("The server has too many unfinished uploads, and this was the slowest. Try again.") from None
        raise TooSlow(f"The upload took over {seconds:g} s. Send it again, or send a smaller file.") from None
    finally:
        service.lobby.leave(evict)
    service.metrics.observe("upload", perf_counter() - began)


@contextmanager
def while_connected(receive: Receive) -> Iterator[None]:
    """Once the body is in, the only message left to come says that the caller has gone."""
    task = asyncio.current_task()
    assert task

    async def watch() -> None:
        await receive()
        task.cancel()

    watcher = asyncio.create_task(watch())
    try:
        yield
    except asyncio.CancelledError:
        task.uncancel()
        if watcher.done():
            raise ClientDisconnect from None
        raise NotReady("The server is stopping, and had no time to finish this. Send it again.") from None
    finally:
        watcher.cancel()


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"The request is over {limit:,} bytes. Send a smaller file, or fewer at once.")
