"""Progress bars for long loops."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")

console = Console(stderr=True)


def progress(items: Sequence[T], title: str) -> Iterable[T]:
    return track(items, title, console=console, update_period=1)
