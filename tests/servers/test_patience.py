import asyncio
import sqlite3

import httpx
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from eigenflow.servers.patience import Patient


def test_a_run_from_the_form_is_created_once_the_database_is_free():
    bodies = []

    async def create(request):
        bodies.append(await request.body())
        if len(bodies) < 3:
            raise sqlite3.OperationalError("database is locked")
        return Response("created", 201)

    path, busy = "/api/deployments/1/create_flow_run", {Exception: lambda *_: Response("", 503)}
    app = Starlette(routes=[Route(path, create, methods=["POST"])], exception_handlers=busy)
    client = httpx.AsyncClient(transport=httpx.ASGITransport(Patient(app)))
    answer = asyncio.run(client.post(f"http://localhost{path}", content="typed"))
    assert (answer.status_code, answer.text, bodies) == (201, "created", [b"typed"] * 3)
