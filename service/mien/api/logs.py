"""The server's log: a JSON object a line, or plain lines on a terminal. What callers send stays text in both."""

import logging
import sys
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_ON_TERMINAL = bool(sys.stderr and sys.stderr.isatty())


def start_logging(level: str) -> None:
    # Below warnings uvicorn logs whole URLs and frames, so only our own logger gets the level asked for.
    logging.basicConfig(handlers=[_Handler()], level=logging.WARNING)
    logging.getLogger("mien").setLevel(level.upper())
    logging.captureWarnings(True)


def write(level: str, message: str, facts: dict[str, Any]) -> None:
    """For a request's line, call it directly: the way through `logging` takes a tenth as long as a frame."""
    time, facts = datetime.now(UTC), {"request_id": known, **facts} if (known := request_id.get()) else facts
    if _ON_TERMINAL:
        line = " ".join([f"{time:%X}", level, message, *(f"{name}={fact}" for name, fact in facts.items())])
    else:
        line = orjson.dumps({"time": time, "level": level, "message": message, **facts}).decode()
    with suppress(OSError):  # a full disk or a closed pipe must not fail a request
        sys.stderr.write(line + "\n")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        def text(words: str) -> str:
            return words.strip().encode(errors="backslashreplace").decode()

        failure = {"exception": text(logging.Formatter().formatException(record.exc_info))} if record.exc_info else {}
        write(record.levelname.lower(), text(record.getMessage()), failure)
