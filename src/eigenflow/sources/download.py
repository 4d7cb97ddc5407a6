"""Download a table into a bounded cache, whole or not at all.

Each URL has a record, `<hash of the URL>.json`, that names a body, `<hash of the content>.body`.
Bodies never change and every file appears by a rename, so processes share the cache without
a lock, and no file holds the URL, which may carry credentials.
"""

import hashlib
import json
import os
import time
import uuid
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import requests
import urllib3

from eigenflow.errors import InputError, TransientError
from eigenflow.runtime import home
from eigenflow.runtime.cache import evict
from eigenflow.runtime.redaction import redact
from eigenflow.sources import limits

CONNECT_SECONDS = 10.0
STALL_SECONDS = 30.0
MIN_BYTES_PER_SECOND = 1_000
CACHE_BYTES = 5 * limits.GIGABYTE

_VERSION = 2
_CHUNK = 2**20
_GZIP = b"\x1f\x8b"
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


def download(url: str, sha256: str | None = None) -> tuple[Path, str]:
    """The cached file that holds the content of `url`, and its SHA-256."""
    cache = home.folder("cache", "downloads")
    if sha256 and (pinned := _claim(cache, sha256)):
        return pinned, sha256
    record = cache / f"{_hashed(url)}.json"
    known = _recall(record)
    body = _claim(cache, known["digest"]) if known else None
    try:
        if known and body:
            with _get(url, known["ask"]) as response:
                if response.status_code != 304:
                    return _keep(response, record, url)
                # A date or a tag says nothing of another file, to which a redirect may now lead.
                if _hashed(response.url) == known["source"]:
                    return body, body.stem
        with _get(url, {}) as response:
            return _keep(response, record, url)
    except (requests.RequestException, urllib3.exceptions.HTTPError, zlib.error) as error:
        # The libraries' messages quote the URL in pieces that `redact` would not recognise.
        raise _explain(error, url) from None


def _get(url: str, conditions: dict[str, str]) -> requests.Response:
    headers = conditions | {"Accept-Encoding": "gzip, deflate"}
    return requests.get(url, headers=headers, stream=True, timeout=(CONNECT_SECONDS, STALL_SECONDS))


def _keep(response: requests.Response, record: Path, url: str) -> tuple[Path, str]:
    _check_status(response, url)
    body, headers = _save(response, record.parent, url), response.headers
    ask = {asked: headers[given] for given, asked in _CONDITIONS.items() if given in headers}
    known = {"version": _VERSION, "digest": body.stem, "ask": ask, "source": _hashed(response.url)}
    with home.replacing(record) as draft:
        draft.write_text(json.dumps(known))
    evict(record.parent, CACHE_BYTES, spare_recent=True)
    return body, body.stem


def _hashed(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()


def _recall(record: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored: dict[str, Any] = json.loads(record.read_text())
        if stored["version"] == _VERSION:
            return stored
    return None


def _claim(cache: Path, digest: str) -> Path | None:
    """The cached body with this digest, marked as in use, if it is there and intact."""
    body = cache / f"{digest}.body"
    with suppress(FileNotFoundError):
        os.utime(body)
        with body.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() == digest:
                return body
    return None


def _check_status(response: requests.Response, url: str) -> None:
    status = response.status_code
    if status in (200, 203):
        return
    message = f"{redact(url)} answered with HTTP status {status}."
    if status in (408, 425, 429) or status >= 500:
        raise TransientError(message, _retry_after(response.headers.get("Retry-After", "")))
    if status in (401, 403):
        raise InputError(f"{message} Check the credentials, or download the table and pass it.")
    raise InputError(f"{message} Check the address.")


def _retry_after(header: str) -> float | None:
    if header.strip().isdecimal():
        return float(header)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None


def _save(response: requests.Response, cache: Path, url: str) -> Path:
    if (length := response.headers.get("Content-Length", "")).isdecimal():
        limits.check_bytes(int(length), limits.MAX_DOWNLOAD_BYTES, "The download")
    draft = cache / f".draft-{uuid.uuid4().hex}"
    try:
        with draft.open("wb") as stream:
            digest = _copy(response, stream, url)
        if not length:
            _require_end(draft)
        return draft.replace(cache / f"{digest}.body")
    finally:
        draft.unlink(missing_ok=True)


def _copy(response: requests.Response, stream: BinaryIO, url: str) -> str:
    # urllib3 takes a gzip or deflate stream that lacks its end for whole.
    packed = response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    chunks, digest = _arriving(response, url, decode=not packed), hashlib.sha256()
    for chunk in _inflated(chunks) if packed else chunks:
        stream.write(chunk)
        digest.update(chunk)
        limits.check_bytes(stream.tell(), limits.MAX_DOWNLOAD_BYTES, "The download")
    return digest.hexdigest()


def _arriving(response: requests.Response, url: str, decode: bool) -> Iterator[bytes]:
    checked_at, size = time.monotonic(), 0
    # `read1` returns what has arrived; `iter_content` would wait on a trickle for ever.
    while chunk := response.raw.read1(_CHUNK, decode_content=decode):
        yield chunk
        size += len(chunk)
        if (waited := time.monotonic() - checked_at) > STALL_SECONDS:
            if size < MIN_BYTES_PER_SECOND * waited:
                raise TransientError(f"The download of {redact(url)} stalled.")
            checked_at, size = time.monotonic(), 0


def _inflated(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The content of gzip members, or of a deflate stream with or without its zlib header."""
    inflater = None
    for chunk in chunks:
        while chunk:
            is_gzip = chunk[0] == _GZIP[0]
            if not inflater or (inflater.eof and is_gzip):
                inflater = zlib.decompressobj(47 if is_gzip or chunk[0] & 15 == 8 else -15)
            elif inflater.eof:
                return
            yield inflater.decompress(chunk, _CHUNK)
            chunk = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if inflater and not inflater.eof:
        yield inflater.flush()
    if not (inflater and inflater.eof):
        raise zlib.error("the stream lacks its end")


def _require_end(file: Path) -> None:
    """Where a reply did not give its length, a gzip file still shows whether it is whole."""
    with file.open("rb") as stream:
        if stream.peek().startswith(_GZIP):
            deque(_inflated(iter(partial(stream.read, _CHUNK), b"")), maxlen=0)


def _explain(error: Exception, url: str) -> Exception:
    shown = redact(url)
    if isinstance(error, requests.exceptions.SSLError) and "CERTIFICATE" in str(error):
        return InputError(
            f"The certificate of {shown} is not trusted. If your organisation signs it, "
            "set REQUESTS_CA_BUNDLE."
        )
    if isinstance(error, requests.TooManyRedirects):
        return InputError(f"{shown} redirects in a circle. Check the address.")
    if isinstance(error, ValueError):
        return InputError(f"{shown} is no valid URL.")
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return TransientError(f"The download of {shown} stalled.")
    if isinstance(error, requests.ConnectionError):
        return TransientError(
            f"Cannot reach {shown}. Check the network, or download the table and pass it "
            "with --data."
        )
    return TransientError(f"The download of {shown} was cut short.")
