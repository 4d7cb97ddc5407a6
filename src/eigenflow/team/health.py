"""The containers' health check: `python -m eigenflow.team.health mlflow|prefect|URL ...`.

It asks as a client would, with a client's variables, so no secret is on its command line.
"""

import os
import sys

from eigenflow.errors import EigenflowError
from eigenflow.runtime.endpoints import Endpoint
from eigenflow.team import prefect_rest
from eigenflow.tracking import rest


def check(target: str) -> None:
    if target == "mlflow":
        rest.probe(rest.endpoint(os.environ["MLFLOW_TRACKING_URI"]))
    elif target == "prefect":
        url, auth_string = os.environ["PREFECT_API_URL"], os.environ.get("PREFECT_API_AUTH_STRING")
        prefect_rest.probe(prefect_rest.endpoint(url, auth_string))
    else:
        Endpoint(target, "the service's command").ask("GET")


if __name__ == "__main__":
    try:
        for name in sys.argv[1:]:
            check(name)
    except EigenflowError as error:
        sys.exit(str(error))
