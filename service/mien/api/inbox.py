"""The messages of one stream that wait for their turn."""

import asyncio
from collections import deque
from time import monotonic
from typing import Any, NamedTuple

from mien.errors import MienError

_MOST_WAITING = 64
# Answers are falling behind when they take this long to catch up.
LAG_S = 0.5


class Packet(NamedTuple):
    data: Any  # bytes, whatever the JSON gave as base64, or the error with which it was refused
    time: Any = None
    size: tuple[Any, Any] | None = None  # of a raw frame

    @property
    def length(self) -> int:
        return len(self.data) if isinstance(self.data, bytes | str) else 0


Message = Packet | MienError | str  # the last is a command


class Inbox:
    """In order, and bounded: a sender that gets too far ahead waits. For one writer and one reader."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._messages: deque[Message | None] = deque()
        self._filled, self._emptied = asyncio.Event(), asyncio.Event()
        self.packets = self.length = 0
        self._busy_since: float | None = None
        self._taken = 0  # since then

    @property
    def behind(self) -> bool:
        """Whether the reader has not rested for long, or at its pace will not."""
        if self._busy_since is None or not self.packets:
            return False
        busy = monotonic() - self._busy_since
        return busy > LAG_S or (self._taken > 2 and self.packets * busy / self._taken > LAG_S)

    def put(self, message: Message | None) -> None:
        """None says that nothing more will come."""
        self._messages.append(message)
        self._count(message, 1)
        self._filled.set()

    def drop_packets(self) -> int:
        self._messages = deque(message for message in self._messages if not isinstance(message, Packet))
        dropped, self.packets, self.length = self.packets, 0, 0
        return dropped

    async def has_room(self, drops: bool) -> None:
        """A writer that `drops` packets waits only until answers are behind."""
        while len(self._messages) >= _MOST_WAITING or self.length > self._most_bytes:
            if drops and self.behind:
                return
            self._emptied.clear()
            timer = asyncio.get_running_loop().call_later(LAG_S, self._emptied.set)
            await self._emptied.wait()
            timer.cancel()

    async def get(self) -> Message | None:
        while not self._messages:
            self._busy_since = None
            self._filled.clear()
            await self._filled.wait()
        if self._busy_since is None:
            self._busy_since, self._taken = monotonic(), 0
        self._taken += 1
        self._emptied.set()
        self._count(message := self._messages.popleft(), -1)
        return message

    def _count(self, message: Message | None, sign: int) -> None:
        if isinstance(message, Packet):
            self.packets += sign
            self.length += sign * message.length
