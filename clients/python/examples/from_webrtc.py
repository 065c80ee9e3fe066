"""Analyses a WebRTC video track, as aiortc hands it to `@connection.on("track")`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiortc.mediastreams import MediaStreamError
from mien_client import AsyncClient, FrameResult, MienError, Summary


async def analyze_track(
    client: AsyncClient, track: Any, on_result: Callable[[FrameResult | MienError], None]
) -> Summary:
    """Until the track ends. aiortc has decoded its frames already, so they go as they are."""
    frame = await track.recv()
    async with client.stream(input="i420", width=frame.width, height=frame.height) as stream:
        with suppress(MediaStreamError):
            while True:
                await stream.send(frame.to_ndarray(format="yuv420p").tobytes(), frame.time, (frame.width, frame.height))
                for result in await stream.results():
                    on_result(result)
                frame = await track.recv()
        return await stream.end()
