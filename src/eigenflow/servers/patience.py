"""Repeat a request that found Prefect's SQLite database busy.

The server answers 503 then, and leaves the retry to its client. Its web page makes none, so a run
from the form would often be refused while another is under way.
"""

import asyncio

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PAUSES = (0.1, 0.2, 0.4, 0.8, 1.6)


class Patient:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope.get("path", "").endswith("/create_flow_run"):
            return await self._app(scope, receive, send)
        body = await Request(scope, receive).body()
        answer = await self._ask(scope, body)
        for pause in _PAUSES:
            if answer[0]["status"] == 503:
                await asyncio.sleep(pause)
                answer = await self._ask(scope, body)
        for message in answer:
            await send(message)
        return None

    async def _ask(self, scope: Scope, body: bytes) -> list[Message]:
        request: asyncio.Queue[Message] = asyncio.Queue()
        request.put_nowait({"type": "http.request", "body": body})
        answer: list[Message] = []

        async def keep(message: Message) -> None:
            answer.append(message)

        try:
            await self._app(dict(scope), request.get, keep)
        except Exception:
            if not answer:  # Starlette raises an error again once it has answered it.
                raise
        return answer
