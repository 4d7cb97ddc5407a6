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
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import BinaryIO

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

_VERSION = 1
_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


def download(url: str, sha256: str | None = None) -> tuple[Path, str]:
    """The cached file that holds the content of `url`, and its SHA-256."""
    cache = home.folder("cache", "downloads")
    if sha256 and (pinned := _claim(cache, sha256)):
        return pinned, sha256
    record = cache / f"{hashlib.sha256(url.encode()).hexdigest()}.json"
    digest, conditions = _recall(record)
    body = _claim(cache, digest) if digest else None
    try:
        with requests.get(
            url,
            headers=conditions if body else {},
            stream=True,
            timeout=(CONNECT_SECONDS, STALL_SECONDS),
        ) as response:
            if body and response.status_code == 304:
                return body, digest
            _check_status(response, url)
            body = _save(response, cache, url)
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        # The libraries' messages quote the URL in pieces that `redact` would not recognise.
        raise _explain(error, url) from None
    headers = response.headers
    conditions = {asked: headers[given] for given, asked in _CONDITIONS.items() if given in headers}
    with home.replacing(record) as draft:
        draft.write_text(json.dumps({"version": _VERSION, "digest": body.stem, "ask": conditions}))
    evict(cache, CACHE_BYTES, spare_recent=True)
    return body, body.stem


def _recall(record: Path) -> tuple[str, dict[str, str]]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(record.read_text())
        if stored["version"] == _VERSION:
            return stored["digest"], stored["ask"]
    return "", {}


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
        return draft.replace(cache / f"{digest}.body")
    finally:
        draft.unlink(missing_ok=True)


def _copy(response: requests.Response, stream: BinaryIO, url: str) -> str:
    digest = hashlib.sha256()
    checked_at, checked_size = time.monotonic(), 0
    # `read1` returns what has arrived; `iter_content` would wait on a trickle for ever.
    while chunk := response.raw.read1(2**20, decode_content=True):
        stream.write(chunk)
        digest.update(chunk)
        limits.check_bytes(stream.tell(), limits.MAX_DOWNLOAD_BYTES, "The download")
        if (waited := time.monotonic() - checked_at) > STALL_SECONDS:
            if stream.tell() - checked_size < MIN_BYTES_PER_SECOND * waited:
                raise TransientError(f"The download of {redact(url)} stalled.")
            checked_at, checked_size = time.monotonic(), stream.tell()
    return digest.hexdigest()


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
