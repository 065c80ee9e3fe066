"""Where a server is, and how patient to be with it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from ssl import SSLContext
from typing import Any
from urllib.parse import urlencode

import httpx
from websockets.exceptions import InvalidStatus, WebSocketException

from mien_client.errors import MienError


class Server:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int, tls: SSLContext | None) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError(f"The server's URL must start with http:// or https://, unlike {url!r}.")
        self._url, self.timeout, self.retries = url.rstrip("/"), timeout, retries
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self.http_settings: dict[str, Any] = {"headers": headers, "timeout": timeout, "verify": tls or True}
        self.socket_settings: dict[str, Any] = {
            "additional_headers": headers,
            "open_timeout": timeout,
            "compression": None,  # it takes longer than the analysis
            "max_size": None,
            "max_queue": None,  # answers are taken in while frames are sent ahead
        } | ({"ssl": tls} if tls and url.startswith("https") else {})

    def url(self, path: str, options: Mapping[str, Any]) -> str:
        query = urlencode({name: _text(value) for name, value in options.items() if value is not None})
        return f"{self._url}{path}?{query}" if query else self._url + path

    def stream_url(self, options: Mapping[str, Any]) -> str:
        return "ws" + self.url("/v1/stream", options).removeprefix("http")


@contextmanager
def own_errors() -> Iterator[None]:
    """Turns the transports' errors into MienError."""
    try:
        yield
    except InvalidStatus as error:
        reply, headers = error.response, httpx.Headers(list(error.response.headers.raw_items()))
        raise MienError.from_reply(reply.status_code, headers, reply.body) from None
    except (httpx.TransportError, WebSocketException, OSError) as error:
        raise MienError.from_silence(error, isinstance(error, httpx.TimeoutException | TimeoutError)) from error


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, Iterable) and not isinstance(value, str) else str(value)
