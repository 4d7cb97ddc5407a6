import gzip
import hashlib
import os
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from eigenflow.errors import InputError, TransientError
from eigenflow.sources import download as downloads
from eigenflow.sources import limits
from eigenflow.sources.download import download

BODY = b"a,b\n1,2\n3,5\n"
DIGEST = hashlib.sha256(BODY).hexdigest()
PACKED = {
    "gzip": ("gzip", gzip.compress),
    "members": ("gzip", lambda body: gzip.compress(body[:5]) + gzip.compress(body[5:])),
    "deflate": ("deflate", zlib.compress),
    "bare": ("deflate", lambda body: zlib.compress(body, wbits=-15)),
    "table.gz": ("identity", lambda body: gzip.compress(body, mtime=0)),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        kind = self.path.strip("/").partition("?")[0]
        if kind == "latest":
            self.send_response(302)
            self.send_header("Location", self.server.latest)
            self.end_headers()
            return
        body = self.server.body
        tag = hashlib.sha256(body).hexdigest()
        if kind.startswith("day"):  # Files of one size and time, which is all that many tags hold.
            body = kind.encode()
        status = 304 if self.headers["If-None-Match"] == tag else 200
        self.server.answers.append(status := int(kind) if kind.isdecimal() else status)
        self.send_response(status)
        self.send_header("ETag", tag)
        self.send_header("Retry-After", "7")
        if kind == "packed":
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
        if kind in PACKED:
            encoding, pack = PACKED[kind]
            body = pack(body)[: self.server.cut]
            self.send_header("Content-Encoding", encoding)
        if kind not in ("unsized", *PACKED):
            self.send_header(
                "Content-Length", str(len(body) + 999 * (kind in ("cut", "stall", "trickle")))
            )
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body if status == 200 else b"")
            for _ in range(100 * (kind in ("stall", "trickle"))):
                time.sleep(0.02)
                self.wfile.write(b"1" * (kind == "trickle"))

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.answers, server.cache = BODY, [], tmp_path / "cache" / "downloads"
        server.cut = None
        server.url = f"http://ada:secret@127.0.0.1:{server.server_port}/{{}}?sig=secret".format
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("kind", ["table", "packed", "unsized"])
def test_the_cache_asks_whether_the_table_changed(server, kind):
    assert download(server.url(kind))[1] == download(server.url(kind))[1] == DIGEST
    server.body = BODY + b"4,4\n"
    assert download(server.url(kind))[0].read_bytes() == server.body
    assert server.answers == [200, 304, 200]
    assert not any(b"secret" in path.read_bytes() for path in server.cache.iterdir())


def test_a_redirect_to_another_file_is_not_answered_from_the_cache(server):
    for day in ("day1", "day1", "day2"):
        server.latest = f"/{day}?sig=secret"
        assert download(server.url("latest"))[0].read_text() == day
    assert server.answers[:2] == [200, 304]
    assert not any(b"secret" in path.read_bytes() for path in server.cache.iterdir())


@pytest.mark.parametrize("kind", PACKED)
def test_a_compressed_reply_is_whole_or_worth_a_retry(server, kind):
    server.body = BODY * 300_000
    for server.cut in (1000, -2):
        with pytest.raises(TransientError, match="cut short"):
            download(server.url(kind))
    assert list(server.cache.iterdir()) == []
    server.cut = None
    saved = download(server.url(kind))[0].read_bytes()
    assert (gzip.decompress(saved) if kind == "table.gz" else saved) == server.body


def test_a_pinned_table_needs_no_request_unless_its_copy_is_damaged(server):
    path, _ = download(server.url("table"))
    assert (download(server.url("table"), DIGEST), server.answers) == ((path, DIGEST), [200])
    path.write_bytes(b"damaged")
    assert download(server.url("table"), DIGEST)[0].read_bytes() == BODY


@pytest.mark.parametrize(
    ("kind", "error", "message", "wait"),
    [
        ("429", TransientError, "status 429", 7),
        ("503", TransientError, "status 503", 7),
        ("cut", TransientError, "cut short", None),
        ("stall", TransientError, "stalled", None),
        ("trickle", TransientError, "stalled", None),
        ("404", InputError, "status 404. Check the address", None),
        ("403", InputError, "Check the credentials", None),
    ],
)
def test_failures_leave_nothing_and_show_no_secret(server, monkeypatch, kind, error, message, wait):
    if message == "stalled":
        monkeypatch.setattr(downloads, "STALL_SECONDS", 0.3)
    with pytest.raises(error, match=message) as caught:
        download(server.url(kind))
    assert getattr(caught.value, "retry_after", None) == wait
    assert "secret" not in str(caught.value)
    assert list(server.cache.iterdir()) == []


def test_a_server_that_is_down_is_worth_a_retry(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(TransientError, match=r"Cannot reach http://\*\*\*@"):
        download(server.url("table"))


@pytest.mark.parametrize("kind", ["table", "unsized"])
def test_the_size_limit(server, monkeypatch, kind):
    monkeypatch.setattr(limits, "MAX_DOWNLOAD_BYTES", 5)
    with pytest.raises(InputError, match="larger than the limit"):
        download(server.url(kind))


def test_the_cache_is_bounded(server, monkeypatch):
    monkeypatch.setattr(downloads, "CACHE_BYTES", 1)
    old, _ = download(server.url("old"))
    os.utime(old, (0, 0))
    server.body = b"new"
    new, _ = download(server.url("new"))
    assert (old.exists(), new.exists()) == (False, True)


def test_downloads_at_the_same_time(server):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(download, [server.url("table")] * 8))
    assert {path.read_bytes() for path, _ in results} == {BODY}
