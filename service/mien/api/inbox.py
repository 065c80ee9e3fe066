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


Message = Frame | str | MienError  # a frame, a command, or why a message was neither


class Inbox:
    """In order, and bounded: a sender that gets too far ahead waits. With `newest_wins` only one frame ever waits."""

    def __init__(self, newest_wins: bool) -> None:
        self._newest_wins = newest_wins
        self._messages: deque[Message] = deque()
        self._changed = asyncio.Condition()
        self.dropped = 0

    async def put(self, message: Message) -> None:
        async with self._changed:
            if self._newest_wins and isinstance(message, Frame):
                others = deque[Message](waiting for waiting in self._messages if not isinstance(waiting, Frame))
                self.dropped += len(self._messages) - len(others)
                self._messages = others
            await self._changed.wait_for(lambda: len(self._messages) < _MOST_WAITING)
            self._messages.append(message)
            self._changed.notify()

    async def get(self) -> Message:
        async with self._changed:
            await self._changed.wait_for(lambda: self._messages)
            self._changed.notify()
            return self._messages.popleft()
