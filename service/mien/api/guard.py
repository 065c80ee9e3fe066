"""Who may use `/v1`: which pages, and which keys."""

import hmac
from base64 import urlsafe_b64encode
from hashlib import sha256
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from mien.api.replies import problem_reply
from mien.errors import ForeignOrigin, MienError, Unauthorized
from mien.settings import Settings


class _Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._origins, self._keys = app, settings.origins, settings.keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope, Headers(scope=scope)) if scope["path"].startswith("/v1") else None
        await (problem_reply(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, scope: Scope, headers: Headers) -> MienError | None:
        raise NotImplementedError


class OriginGuard(_Guard):
    """Browsers let any page post to any host, and open a WebSocket to it, so the server must refuse them itself."""

    def _refusal(self, scope: Scope, headers: Headers) -> MienError | None:
        origin = headers.get("origin")
        if origin is None or origin in self._origins or "*" in self._origins:
            return None
        # Anybody can point a name of theirs at this server, and so seem to be its own page. They have no key, though.
        if origin.partition("://")[2] == headers.get("host") and (self._keys or _is_fixed_address(origin)):
            return None
        return ForeignOrigin("Pages from this origin may not use the server. Add it to MIEN_ALLOWED_ORIGINS.")


class KeyGuard(_Guard):
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        super().__init__(app, settings)
        keys = [key.encode() for key in self._keys]
        # A browser cannot set a WebSocket's headers, and URLs get logged, so it offers its key as a subprotocol.
        forms = [form for key in keys for form in (b"bearer " + key, b"bearer." + urlsafe_b64encode(key).rstrip(b"="))]
        self._digests = [sha256(form).digest() for form in forms]  # of one length, so that timing tells nothing

    def _refusal(self, scope: Scope, headers: Headers) -> MienError | None:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        protocols = (name for name in scope.get("subprotocols", ()) if name.startswith("bearer."))
        offered = sha256(next(protocols, f"{scheme.lower()} {key.strip()}").encode("latin-1")).digest()
        if sum(hmac.compare_digest(offered, known) for known in self._digests):
            return None
        return Unauthorized("The API key is missing or wrong. Send it as `Authorization: Bearer KEY`.")


def _is_fixed_address(origin: str) -> bool:
    """Whether its host is a loopback name or an IP address, which no name server can move."""
    try:
        host = urlsplit(origin).hostname or ""
        return host.rpartition(".")[2] == "localhost" or bool(ip_address(host))
    except ValueError:
        return False
