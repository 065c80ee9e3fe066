"""Reads a request's body within the limits, admits it, and stops its work if the caller leaves."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from time import perf_counter

from fastapi import Request
from starlette.requests import ClientDisconnect

from mien.errors import Busy, NotReady, TooLarge, TooSlow
from mien.runtime.admission import Hold
from mien.runtime.service import Service


@asynccontextmanager
async def admitted(request: Request, service: Service) -> AsyncIterator[bytes]:
    """The body. The request keeps its slot and its share of the memory until the block ends."""
    service.check_warm()
    _check_size(int(request.headers.get("content-length", 0)), service.settings.max_bytes)
    if service.requests.shedding:
        raise Busy(service.requests.refusal)
    with service.memory.share() as hold:
        body = await _read(request, service, hold)
        with service.requests.slot(), _while_connected(request):
            yield body


async def _read(request: Request, service: Service, hold: Hold) -> bytes:
    """Bytes count as they arrive, so a stated length alone reserves nothing."""
    chunks, size, began, settings = [], 0, perf_counter(), service.settings

    def evict() -> None:
        if not deadline.expired():
            deadline.reschedule(0)

    try:
        async with asyncio.timeout(settings.upload_seconds) as deadline:
            service.lobby.enter(evict)
            async for chunk in request.stream():
                if chunk:
                    size += len(chunk)
                    _check_size(size, settings.max_bytes)
                    hold(size)
                    service.lobby.enter(evict, size)
                    chunks.append(chunk)
    except TimeoutError:
        if deadline.when() == 0:
            raise Busy("The server has too many unfinished uploads, and this was the slowest. Try again.") from None
        raise TooSlow(f"The upload took over {settings.upload_seconds:g} s. Send a smaller image.") from None
    finally:
        service.lobby.leave(evict)
    service.metrics.observe("upload", perf_counter() - began)
    return b"".join(chunks)


@contextmanager
def _while_connected(request: Request) -> Iterator[None]:
    """Once the body is in, the only message left to come says that the caller has gone."""
    task = asyncio.current_task()
    assert task

    async def watch() -> None:
        await request.receive()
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
        raise TooLarge(f"The request is over {limit:,} bytes. Send a smaller image, or fewer at once.")
