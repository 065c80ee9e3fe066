"""The server's log: a JSON object a line, or plain lines on a terminal. What callers send stays text in both."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class _Formatter(logging.Formatter):
    def __init__(self, for_people: bool) -> None:
        super().__init__()
        self._for_people = for_people

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "message": record.getMessage().strip()}
        facts = ({"request_id": known} if (known := request_id.get()) else {}) | getattr(record, "facts", {})
        failure = {"exception": self.formatException(record.exc_info)} if record.exc_info else {}
        if not self._for_people:
            return json.dumps(head | facts | failure)
        line = " ".join([*head.values(), *(f"{name}={json.dumps(fact)}" for name, fact in facts.items())])
        return "\n".join([line, *failure.values()])


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(for_people=sys.stderr.isatty()))
    # Below warnings uvicorn logs whole URLs and frames, so only our own logger gets the level asked for.
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.getLogger("mien").setLevel(level.upper())
    logging.captureWarnings(True)
