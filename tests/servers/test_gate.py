import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from eigenflow.runtime.home import folder
from eigenflow.runtime.secret import home_secret, secret_for
from eigenflow.servers.gate import Gate


async def echo(socket):
    await socket.accept("prefect")
    await socket.send_json(await socket.receive_json())
    await socket.close()


def visitor(secret="s3cret", token="link", **options):
    page = Route("/{path:path}", lambda _: PlainTextResponse("inside"), methods=["GET", "POST"])
    gate = Gate(Starlette(routes=[page, WebSocketRoute("/ws", echo)]), secret, token, lambda: "/x")
    return TestClient(gate, **options)


@pytest.mark.parametrize(
    "header", ["", "Bearer ", "Bearer wrong", "Bearer link", "Basic Og==", "Basic ?", b"Basic \xe9"]
)
def test_without_the_secret_only_the_health_check_answers(header):
    client = visitor(headers={"Authorization": header})
    for path in ("/", "/?token=", "/?token=é", "/api/runs", "/api/runs/health", "/x?token=link"):
        answer = client.get(path)
        assert (answer.status_code, "eigenflow ui" in answer.text) == (401, True)
    assert (client.get("/health").status_code, client.post("/health").status_code) == (200, 401)


def test_a_client_sends_it_as_a_token_or_a_password():
    assert visitor().post("/api", headers={"Authorization": "Bearer s3cret"}).text == "inside"
    assert visitor().post("/api", auth=("anyone", "s3cret")).text == "inside"


def test_a_link_signs_in_to_all_servers_of_one_home_and_for_their_own_pages_alone():
    client = visitor()
    assert client.get("/?token=link").url.path == "/x"
    assert "s3cret" not in str(dict(client.cookies))
    restarted = visitor(token="new", cookies=client.cookies)
    assert restarted.post("/api", headers={"Origin": "http://testserver"}).text == "inside"
    assert restarted.post("/api", headers={"Origin": "http://testserver:81"}).status_code == 401
    assert restarted.get("/?token=link").url.path == "/x"
    assert visitor(token="new").get("/?token=link").status_code == 401
    assert visitor("another home's", cookies=client.cookies).get("/").status_code == 401


def test_a_websocket_may_bring_the_secret_in_its_first_message():
    def exchange(message, protocols=("prefect",)):
        with visitor().websocket_connect("/ws", protocols) as socket:
            socket.send_json(message)
            return socket.receive_json()

    right = {"type": "auth", "token": "s3cret"}
    assert exchange(right) == right
    for attempt in ([{"token": "wrong"}], [{"token": None}], [[]], [right, None]):
        with pytest.raises(WebSocketDisconnect):
            exchange(*attempt)


def test_a_home_that_the_user_made_becomes_private_and_keeps_one_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path))
    tmp_path.chmod(0o775)
    first = home_secret()
    assert [p.stat().st_mode & 0o777 for p in (folder(), folder() / "secret")] == [0o700, 0o600]
    assert home_secret() == first
    (tmp_path / "secret").write_text("\n")
    assert len(home_secret()) == len(first)
    assert secret_for("http://127.0.0.1:4200/api") is None  # No server of this home is there.
