"""Who may talk to the server: a browser on this machine, at the address that the command printed."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since `ssh -L` may forward another. Another name is a site that has pointed itself at this machine.
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
    "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",  # no face stays in the browser's cache on disk
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",  # with no-referrer, a browser may send its own Origin as null
    "x-content-type-options": "nosniff",
}
REFUSAL = "Refused. Open the whole address that `fastlm review` printed; it is new at every start."


class Guard:
    """Serves `app` under /token/. The token is no cookie, which every other port of this machine would be sent.

    /ticket/ leads there once. It is what a browser is started with, since others can read its command line.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.token, self.ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        self._app, self._spent = app, False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await self._responder(scope)({**scope, "root_path": f"/{self.token}"}, receive, send_with_headers)

    def _responder(self, scope: Scope) -> ASGIApp:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if LOOPBACK.fullmatch(host) and headers.get("origin") in (None, f"http://{host}"):
            given, slash, _ = scope["path"].removeprefix("/").partition("/")
            if _same(given, self.token):
                return self._app if slash else RedirectResponse(f"/{self.token}/")
            if _same(given, self.ticket) and not self._spent:
                self._spent = True
                return RedirectResponse(f"/{self.token}/")
        return PlainTextResponse(REFUSAL, 403)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
