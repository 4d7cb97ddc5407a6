"""Reach our own servers directly. Everything else, such as a download, keeps the user's proxy."""

import os
from contextlib import AbstractContextManager
from urllib.request import getproxies

from eigenflow.runtime.addresses import LOOPBACK
from eigenflow.runtime.holding import Shared, overriding

_exemption = Shared()


def direct_to_own_servers() -> AbstractContextManager[None]:
    """Prefect's and MLflow's clients, and the processes that we start, heed only `no_proxy`."""
    return _exemption.hold(lambda: overriding(_variables()))


def _variables() -> dict[str, str]:
    proxies = getproxies()
    exempt = proxies.pop("no", "")
    if not proxies or exempt == "*":
        return {}
    hosts = [exempt, *LOOPBACK, os.environ.get("EIGENFLOW_NO_PROXY")]
    # Once any such variable is set, Python no longer asks macOS for its proxies.
    kept = {f"{scheme}_proxy": url for scheme, url in proxies.items()}
    return kept | {"no_proxy": ",".join(filter(None, hosts))}
