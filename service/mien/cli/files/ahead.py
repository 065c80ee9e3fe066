"""Keeps FFmpeg off the main thread, where Ctrl-C would have to wait for a silent source."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from queue import Empty, Queue
from typing import TypeVar

_Item = TypeVar("_Item")
_AHEAD = 4
_GRACE_S = 0.5


def read_ahead(source: Generator[_Item, None, None]) -> Generator[_Item, None, None]:
    """The source's items, made on a thread of their own."""
    items: Queue[_Item | Exception | None] = Queue(_AHEAD)
    stop = threading.Event()

    def read() -> None:
        try:
            with closing(source):
                for item in source:
                    items.put(item)
                    if stop.is_set():
                        return
            items.put(None)
        except Exception as error:
            items.put(error)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        while (item := items.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        stop.set()
        with suppress(Empty):  # make room for the last that it puts
            items.get_nowait()
        reader.join(_GRACE_S)


def wait_for(make: Callable[[], _Item]) -> _Item:
    (made,) = read_ahead(make() for _ in range(1))
    return made
