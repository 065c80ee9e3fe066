"""Costly steps say what they are about to take, so that a server can let small jobs pass them, or stop them."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[float, int], None] | None] = ContextVar("listener", default=None)


def expect(seconds: float = 0, pixels: int = 0) -> None:
    """The next step takes about so long on one core, and decodes so many pixels. It may wait here, or be stopped."""
    if listen := listener.get():
        listen(seconds, pixels)
