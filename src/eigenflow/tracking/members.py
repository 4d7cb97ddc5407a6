"""Accounts on the team's MLflow server."""

import re

from eigenflow.errors import InputError
from eigenflow.runtime.endpoints import Endpoint
from eigenflow.tracking.rest import API


class Members:
    def __init__(self, url: str, admin: tuple[str, str]) -> None:
        direct = dict.fromkeys(("http", "https", "all"), "")  # No proxy may see the password.
        options = {"auth": admin, "proxies": direct}
        self._server = Endpoint(url, "`docker compose ps`", "TEAM_ADMIN_PASSWORD in .env", options)

    def exists(self, name: str) -> bool:
        query = {"username": name}
        return self._server.ask("GET", f"{API}/users/get", allow=(404,), params=query).ok

    def set_password(self, name: str, password: str) -> None:
        """Create the account if there is none."""
        # Basic authentication ends a name at its first colon, and browsers differ beyond ASCII.
        if not re.fullmatch(r"\w[\w.@+-]{0,63}", name, re.ASCII):
            raise InputError(
                f"{name!r} cannot be a member's name. Use up to 64 ASCII letters, digits and "
                "_ . @ + -, starting with a letter or digit."
            )
        method, action = ("PATCH", "update-password") if self.exists(name) else ("POST", "create")
        account = {"username": name, "password": password}
        self._server.ask(method, f"{API}/users/{action}", json=account)

    def remove(self, name: str) -> None:
        if not self.exists(name):
            raise InputError(f"There is no member {name!r}.")
        self._server.ask("DELETE", f"{API}/users/delete", json={"username": name})
