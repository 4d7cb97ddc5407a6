"""The containers' health check: `python -m eigenflow.team.health mlflow|prefect|URL ...`.

It asks as a client would, with a client's variables, so no secret is on its command line.
"""

import os
import socket
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

from eigenflow.errors import EigenflowError
from eigenflow.runtime.endpoints import Endpoint
from eigenflow.team import prefect_rest
from eigenflow.team.certificates import Tls, client_context
from eigenflow.tracking import rest


def check(target: str) -> None:
    if target == "mlflow":
        rest.probe(rest.endpoint(os.environ["MLFLOW_TRACKING_URI"]))
    elif target == "prefect":
        url, auth_string = os.environ["PREFECT_API_URL"], os.environ.get("PREFECT_API_AUTH_STRING")
        prefect_rest.probe(prefect_rest.endpoint(url, auth_string))
    elif target.startswith("https://"):
        _check_proxy(target)
    else:
        Endpoint(target, "the service's command").ask("GET")


def _check_proxy(url: str) -> None:
    """Under the team's host name, which need not lead here from inside the stack."""
    place, host = urlsplit(url), os.environ["TEAM_HOST"]
    context = client_context(Tls.from_variables(os.environ).authority)
    with socket.create_connection((place.hostname, place.port or 443), timeout=5) as plain:
        connection = HTTPConnection(host)
        connection.sock = context.wrap_socket(plain, server_hostname=host)
        connection.request("GET", place.path)
        if (status := connection.getresponse().status) != 200:
            raise EigenflowError(f"{url} answered {status}.")


if __name__ == "__main__":
    os.environ["no_proxy"] = "*"  # Docker hands the host's proxy to every container.
    try:
        for name in sys.argv[1:]:
            check(name)
    except (EigenflowError, OSError) as error:
        sys.exit(str(error))
