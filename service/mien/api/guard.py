"""Who may use `/v1`."""

import hmac
from base64 import urlsafe_b64encode
from hashlib import sha256

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from mien.api.replies import problem_reply
from mien.errors import ForeignOrigin, MienError, Unauthorized
from mien.settings import Settings


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._origins = app, settings.origins
        keys = [key.encode() for key in settings.keys]
        # A browser cannot set a WebSocket's headers, and URLs get logged, so it offers its key as a subprotocol.
        forms = [form for key in keys for form in (b"bearer " + key, b"bearer." + urlsafe_b64encode(key).rstrip(b"="))]
        self._digests = [sha256(form).digest() for form in forms]  # of one length, so that timing tells nothing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] != "lifespan" and scope["path"].startswith("/v1")
        refusal = self._refusal(scope) if guarded else None
        await (problem_reply(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> MienError | None:
        if self._digests and not self._has_key(scope):
            return Unauthorized("The API key is missing or wrong. Send it as `Authorization: Bearer KEY`.")
        # Browsers let any page open a WebSocket to any host, so the server must refuse foreign pages itself.
        if scope["type"] == "websocket" and self._is_foreign(Headers(scope=scope)):
            return ForeignOrigin("Pages from this origin may not open streams. Add it to MIEN_ALLOWED_ORIGINS.")
        return None

    def _has_key(self, scope: Scope) -> bool:
        scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
        protocols = (name for name in scope.get("subprotocols", ()) if name.startswith("bearer."))
        offered = sha256(next(protocols, f"{scheme.lower()} {key.strip()}").encode("latin-1")).digest()
        return sum(hmac.compare_digest(offered, known) for known in self._digests) > 0

    def _is_foreign(self, headers: Headers) -> bool:
        origin = headers.get("origin")
        return origin is not None and origin.partition("://")[2] != headers.get("host") and origin not in self._origins
