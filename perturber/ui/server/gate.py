"""What every request passes first, over HTTP and the WebSocket alike."""

import zlib

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from perturber.ui.server.access import Access
from perturber.ui.server.media_types import media_type_of

_FOREIGN = "Perturber answers only its own page. To use another name, start it with --allow-host."
# A form without an action keeps the address's `#link`.
_TOKEN_FORM = """<!doctype html>
<html lang="en"><title>Perturber</title><link rel="icon" href="data:,">
<body style="font: 15px/1.5 system-ui, sans-serif; max-width: 30em; margin: 20vh auto">
<h1>Perturber needs its token</h1>
<p>{}</p>
<form style="display: flex; gap: .5em">
<input name="token" type="password" aria-label="Token" required autofocus
 style="flex: 1; font: inherit; padding: .3em">
<button style="font: inherit; padding: .3em 1em">Open</button>
</form>"""
_FRAMED = ("iframe", "cross-site")
_ASK = "It is in the address that Perturber printed when it started, after <code>token=</code>."
_WRONG = f"That is not this server's token. {_ASK}"


class Gate:
    """Any site in the user's browser can reach a local port, directly or by a name that it owns."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_fresh(message: Message) -> None:
            # Scripts import each other by plain names, which a cache would keep past an upgrade.
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("cache-control", "no-cache")
                if message["status"] == 200 and (kind := media_type_of(inner)):
                    headers["content-type"] = kind
            await send(message)

        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        base, path = self._access.base_path, scope["path"]
        inner = path.removeprefix(base) if f"{path}/".startswith(f"{base}/") else path
        answer = self._own_answer(HTTPConnection(scope), inner)
        if answer is None:
            await self._app({**scope, "path": inner}, receive, send_fresh)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await answer(scope, receive, send_fresh)

    def _own_answer(self, request: HTTPConnection, path: str) -> Response | None:
        """A refusal or a redirection, or None to let the request in."""
        access, headers = self._access, request.headers
        host, origin = headers.get("host", ""), headers.get("origin")
        if not access.answers_to(host) or not (origin is None or access.trusts(origin, host)):
            return PlainTextResponse(_FOREIGN, 403)
        # Browsers share cookies between the ports of a machine, so each server names its own.
        cookie = f"perturber-{zlib.crc32(f'{host}{access.base_path}'.encode()):08x}"
        typed = request.query_params.get("token", "")
        offered = (typed, request.cookies.get(cookie, ""))
        if access.token and not any(map(access.is_token, offered)):
            return HTMLResponse(_TOKEN_FORM.format(_WRONG if typed else _ASK), 403)
        if path and not (path == "/" and typed):
            return None
        # The token leaves the address bar. Browsers carry a `#link` over to the new address.
        onward = RedirectResponse(f"{access.base_path}/", 303)
        if access.token:
            # In a notebook's frame a lax cookie is withheld. A partitioned one goes only to frames
            # on the site that gave the token.
            is_framed = (headers.get("sec-fetch-dest"), headers.get("sec-fetch-site")) == _FRAMED
            onward.set_cookie(
                cookie,
                access.token,
                path=access.base_path or "/",
                secure=is_framed or headers.get("x-forwarded-proto") == "https",
                httponly=True,
                # A strict one would be withheld after a link from another site.
                samesite="none" if is_framed else "lax",
            )
            if is_framed:  # Starlette can say this only from Python 3.14 on.
                onward.headers["set-cookie"] += "; Partitioned"
        return onward
