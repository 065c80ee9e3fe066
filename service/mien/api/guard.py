"""Who may use `/v1`."""

import hmac

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from mien.api.replies import problem_reply
from mien.errors import ForeignOrigin, MienError, Unauthorized
from mien.settings import Settings


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._keys = [key.encode() for key in _listed(settings.api_keys.get_secret_value())]
        self._origins = _listed(settings.allowed_origins)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] != "lifespan" and scope["path"].startswith("/v1")
        refusal = self._refusal(scope) if guarded else None
        await (problem_reply(refusal.to_dict()) if refusal else self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> MienError | None:
        headers = Headers(scope=scope)
        if self._keys:
            scheme, _, key = headers.get("authorization", "").partition(" ")
            offered = key.strip().encode("latin-1")
            if scheme.lower() != "bearer" or not sum(hmac.compare_digest(offered, known) for known in self._keys):
                return Unauthorized("The API key is missing or wrong. Send it as `Authorization: Bearer KEY`.")
        # Browsers let any page open a WebSocket to any host, so the server must refuse foreign pages itself.
        origin = headers.get("origin")
        own_page = origin is None or origin.partition("://")[2] == headers.get("host")
        if scope["type"] == "websocket" and not own_page and origin not in self._origins:
            return ForeignOrigin("Pages from this origin may not open streams. Add it to MIEN_ALLOWED_ORIGINS.")
        return None


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
