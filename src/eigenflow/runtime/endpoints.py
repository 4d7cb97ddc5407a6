"""One quick request to a server, with each way that it can fail put in plain words."""

from dataclasses import dataclass, field
from typing import Any

import requests

from eigenflow.errors import EigenflowError
from eigenflow.runtime.proxies import direct_to_own_servers
from eigenflow.runtime.redaction import redact

_SECONDS = (3, 8)
"""To connect, and to answer."""


class RefusedError(EigenflowError):
    """The server is there, but does not accept these credentials."""


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    setting: str
    """Where the user sets `url`, for messages."""
    credentials: str = ""
    """Where the user sets the credentials, for messages."""
    options: dict[str, Any] = field(default_factory=dict, repr=False)
    """For `requests`, such as `auth` and `verify`."""

    @property
    def address(self) -> str:
        return redact(self.url)

    def ask(
        self, method: str, path: str = "", allow: tuple[int, ...] = (), **request: Any
    ) -> requests.Response:
        """The answer, if it is a success or has a status in `allow`."""
        try:
            with direct_to_own_servers():
                response = requests.request(
                    method, self.url.rstrip("/") + path, timeout=_SECONDS, **self.options, **request
                )
        except requests.RequestException as error:
            raise EigenflowError(
                f"{self.address} {_symptom(error)}. Is the server up? Check {self.setting}."
            ) from None
        if response.ok or response.status_code in allow:
            return response
        if "Invalid Host header" in response.text:
            raise EigenflowError(
                f"{self.address} does not answer to this host name. Use the team's TEAM_HOST in "
                f"{self.setting}, or set it on the server with `eigenflow team init --host`."
            )
        if response.status_code in (401, 403):
            raise RefusedError(
                f"{self.address} refused the credentials ({response.status_code}). "
                f"Check {self.credentials or self.setting}."
            )
        remedy = "See the server's log" if response.status_code >= 500 else f"Check {self.setting}"
        raise EigenflowError(f"{self.address} answered {response.status_code}. {remedy}.")

    def json(self, method: str, path: str, **request: Any) -> Any:
        try:
            return self.ask(method, path, **request).json()
        except requests.JSONDecodeError:
            raise EigenflowError(
                f"{self.address} answered with a page, not as the API. Check {self.setting}."
            ) from None


def _symptom(error: requests.RequestException) -> str:
    """In our words: those of `requests` repeat the URL, with any password in it."""
    if isinstance(error, requests.exceptions.SSLError):
        return "has no TLS, or a certificate that this machine does not trust"
    if isinstance(error, requests.exceptions.ProxyError):
        return "cannot be reached through your proxy, which no_proxy would avoid"
    if isinstance(error, requests.Timeout):
        return "did not answer in time"
    if isinstance(error, requests.ConnectionError):
        return "cannot be reached"
    return "is not a usable http:// or https:// address"
