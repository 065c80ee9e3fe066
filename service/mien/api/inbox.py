"""The messages of one stream that wait for their turn."""

import asyncio
from collections import deque
from typing import Any, NamedTuple

from mien.errors import MienError

_MOST_WAITING = 4


class Frame(NamedTuple):
    number: int
    image: Any  # encoded bytes, or whatever the JSON gave as base64
    time: Any
    size: int


class Refusal(NamedTuple):
    error: MienError
    frame: int | None = None


Message = Frame | Refusal | str  # the last is a command


class Inbox:
    """In order, and bounded: a sender that gets too far ahead waits. For one writer and one reader."""

    def __init__(self) -> None:
        self._messages: deque[Message | None] = deque()
        self._filled, self._emptied = asyncio.Event(), asyncio.Event()

    @property
    def size(self) -> int:
        return sum(message.size for message in self._messages if isinstance(message, Frame))

    def drop_frames(self) -> int:
        before = len(self._messages)
        self._messages = deque(message for message in self._messages if not isinstance(message, Frame))
        return before - len(self._messages)

    def put(self, message: Message | None) -> None:
        """None says that nothing more will come."""
        self._messages.append(message)
        self._filled.set()

    async def has_room(self) -> None:
        while len(self._messages) >= _MOST_WAITING:
            self._emptied.clear()
            await self._emptied.wait()

    async def get(self) -> Message | None:
        while not self._messages:
            self._filled.clear()
            await self._filled.wait()
        self._emptied.set()
        return self._messages.popleft()
