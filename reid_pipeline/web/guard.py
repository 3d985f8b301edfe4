"""Who may ask: the holder of the token, and no other site that is open in the user's browser."""

import base64
import hmac
import ipaddress
import re
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # or a forgotten person would live on in the browser's cache
}
CHALLENGE = {"WWW-Authenticate": 'Basic realm="reid-pipeline", charset="UTF-8"'}


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


class Guard:
    """Stands before every route."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        # A site can point a name of its own at this machine. It would not be sent the token.
        if not self._token and not is_loopback(re.sub(r":\d+$", "", headers.get("host", "")).strip("[]").lower()):
            return JSONResponse({"detail": "open this page as localhost, or serve it with a token"}, 403)
        is_link = scope["method"] == "GET" and scope["path"] == "/"
        if not is_link and _is_from_another_site(headers):
            return JSONResponse({"detail": "requests from other sites are refused"}, 403)
        if self._token and not hmac.compare_digest(_offered_token(headers), self._token.encode()):
            return JSONResponse({"detail": "give the token, as a Bearer token or as the password"}, 401, CHALLENGE)
        return None


def _is_from_another_site(headers: Headers) -> bool:
    """Browsers name the site only to loopback and HTTPS. Elsewhere they give the origin of each write."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _offered_token(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        return base64.b64decode(value).partition(b":")[2] if scheme.lower() == "basic" else value.encode("latin-1")
    return b""
