"""Admit only the home's owner to a local server: to its API, its pages and its WebSockets.

A client sends the home's secret. A browser trades the token in a link for a cookie, which all the
home's servers accept, since browsers share cookies between the ports of a host.
"""

import base64
import hmac
import json
from collections.abc import Callable
from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_REFUSAL = """\
This server is for the owner of its Eigenflow home.

In a browser: run `eigenflow ui`, open either link that it prints, then reload this page.
In a client: set MLFLOW_TRACKING_TOKEN or PREFECT_API_AUTH_STRING to what `eigenflow secret` prints.
"""
_HEALTH = ("/health", "/api/health")
_COOKIE_SECONDS = 30 * 24 * 3600


class Gate:
    """`token` is the one in this server's link, and `landing` gives the page that it leads to."""

    def __init__(self, app: ASGIApp, secret: str, token: str, landing: Callable[[], str]) -> None:
        self._app, self._secret, self._token, self._landing = app, secret, token, landing
        name, self._pass = (
            hmac.new(secret.encode(), use, "sha256").hexdigest() for use in (b"name", b"browser")
        )
        self._cookie = f"eigenflow-{name[:8]}"  # Each home has its own.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        known = self._is_client(request) or self._is_browser(request)
        reading = scope.get("method") == "GET"
        token = request.query_params.get("token") if reading and scope["path"] == "/" else None
        answer: ASGIApp = PlainTextResponse(_REFUSAL, 401)
        if token and (known or _same(token, self._token)):
            answer = await self._sign_in()
        elif known or (reading and scope["path"] in _HEALTH):
            answer = self._app
        elif scope["type"] == "websocket":
            answer = self._ask_for_secret
        return await answer(scope, receive, send)

    def _is_client(self, request: HTTPConnection) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        with suppress(ValueError):
            return self._holds_secret(
                base64.b64decode(given).decode() if scheme.lower() == "basic" else given
            )
        return False

    def _holds_secret(self, credentials: str) -> bool:
        """Alone, or as the password of any name."""
        return any(_same(part, self._secret) for part in credentials.split(":"))

    def _is_browser(self, request: HTTPConnection) -> bool:
        # The browser also sends the cookie for another user's page on another port.
        own = f"http://{request.headers.get('host')}"
        signed_in = _same(request.cookies.get(self._cookie, ""), self._pass)
        return signed_in and request.headers.get("origin", own) == own

    async def _sign_in(self) -> Response:
        response = RedirectResponse(await run_in_threadpool(self._landing), 303)
        response.set_cookie(self._cookie, self._pass, _COOKIE_SECONDS, httponly=True)
        return response

    async def _ask_for_secret(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Prefect's workers send it in no header, but as a WebSocket's first message."""
        opening = [await receive()]
        if "prefect" not in scope["subprotocols"]:
            return await send({"type": "websocket.close"})
        await send({"type": "websocket.accept", "subprotocol": "prefect"})
        opening.append(first := await receive())
        if first["type"] == "websocket.disconnect":
            return None
        if not self._holds_secret(_token_in(first)):
            return await send({"type": "websocket.close", "code": 1008})

        async def replayed() -> Message:
            return opening.pop(0) if opening else await receive()

        async def accepted(message: Message) -> None:
            if message["type"] != "websocket.accept":
                await send(message)

        return await self._app(scope, replayed, accepted)


def _token_in(message: Message) -> str:
    with suppress(ValueError, KeyError, TypeError):
        return str(json.loads(message["text"])["token"])
    return ""


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
