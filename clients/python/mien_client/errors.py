"""The one error, and when it is worth another try."""

import json
import random
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self

_PASSING_STATUSES = 429, 502, 503, 504
_FIRST_PAUSE_S, _LONGEST_PAUSE_S, _LONGEST_RETRY_AFTER_S = 0.25, 8, 60


class MienError(Exception):
    """`code` is the server's, or `unreachable` or `timeout` with no `status` where it gave no answer."""

    def __init__(self, detail: str, code: str, status: int | None = None) -> None:
        super().__init__(detail, code, status)
        self.detail, self.code, self.status = detail, code, status
        self.retry_after: float | None = None
        self.request_id: str | None = None
        self.closing = False  # the server has closed the stream for it

    def __str__(self) -> str:
        return self.detail

    @classmethod
    def from_problem(cls, problem: Mapping[str, Any]) -> Self:
        error = cls(problem["detail"], problem["code"], problem["status"])
        error.closing = problem.get("closing", False)
        return error

    @classmethod
    def from_reply(cls, status: int, headers: Mapping[str, str], body: bytes | bytearray) -> Self:
        try:
            error = cls.from_problem(json.loads(body))
        except (ValueError, KeyError, TypeError):  # a proxy's own page
            error = cls(f"The answer was HTTP {status}: {body[:200].decode(errors='replace')}", "http_error", status)
        error.retry_after, error.request_id = _seconds(headers.get("retry-after", "")), headers.get("x-request-id")
        return error

    @classmethod
    def from_silence(cls, cause: Exception, timed_out: bool) -> Self:
        if timed_out:
            return cls("The server did not answer in time. Try again, or raise `timeout`.", "timeout")
        return cls(f"The server cannot be reached ({str(cause) or type(cause).__name__}).", "unreachable")


def pause_after(error: MienError, attempt: int, retries: int) -> float:
    """Seconds to wait after a failed attempt, counted from 0. Raises the error if another is not worth it."""
    passing = error.status is None or error.status in _PASSING_STATUSES
    if not passing or attempt >= retries or (error.retry_after or 0) > _LONGEST_RETRY_AFTER_S:
        raise error
    # The random part keeps clients that failed together from coming back together.
    return (error.retry_after or 0) + min(_FIRST_PAUSE_S * 2.0**attempt, _LONGEST_PAUSE_S) * random.uniform(0.5, 1)


def _seconds(retry_after: str) -> float | None:
    with suppress(ValueError, TypeError):
        if retry_after.isdecimal():
            return float(retry_after)
        return max((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds(), 0)
    return None
