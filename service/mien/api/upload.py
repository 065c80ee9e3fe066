"""Admits a request, and reads its body within the limits."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import perf_counter

from fastapi import Request

from mien.errors import TooLarge, TooSlow
from mien.runtime.admission import Hold
from mien.runtime.service import Service
from mien.settings import Settings


@asynccontextmanager
async def admitted(request: Request, service: Service) -> AsyncIterator[bytes]:
    """The body. The request keeps its slot and its share of the memory until the block ends."""
    _check_size(int(request.headers.get("content-length", 0)), service.settings)
    with service.requests.slot(), service.memory.share() as hold:
        began = perf_counter()
        body = await _read(request, service.settings, hold)
        service.metrics.stages["upload"].observe(perf_counter() - began)
        yield body


async def _read(request: Request, settings: Settings, hold: Hold) -> bytes:
    """Bytes count as they arrive, so a stated length alone reserves nothing."""
    chunks, size = [], 0
    try:
        async with asyncio.timeout(settings.upload_seconds):
            async for chunk in request.stream():
                if chunk:
                    size += len(chunk)
                    _check_size(size, settings)
                    hold(size)
                    chunks.append(chunk)
    except TimeoutError:
        raise TooSlow(f"The upload took over {settings.upload_seconds:g} s. Send a smaller image.") from None
    return b"".join(chunks)


def _check_size(size: int, settings: Settings) -> None:
    if size > settings.max_bytes:
        raise TooLarge(f"The request is over {settings.max_bytes:,} bytes. Send a smaller image, or fewer at once.")
