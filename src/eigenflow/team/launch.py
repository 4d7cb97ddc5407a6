"""Start a service: `python -m eigenflow.team.launch COMMAND...`.

It does to the variables what Compose cannot: add to the user's `no_proxy`, and tidy addresses.
"""

import os
import sys

from eigenflow.runtime.proxies import direct_to_own_servers
from eigenflow.team.settings import origin_of, tidy_url

_TIDIED = {
    "MLFLOW_SERVER_CORS_ALLOWED_ORIGINS": origin_of,
    "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin_of,
    "EIGENFLOW_MLFLOW_UI_URL": tidy_url,
    "PREFECT_UI_URL": tidy_url,
}

if __name__ == "__main__":
    for name in _TIDIED.keys() & os.environ.keys():
        os.environ[name] = _TIDIED[name](os.environ[name])
    with direct_to_own_servers():
        os.execvp(sys.argv[1], sys.argv[1:])
