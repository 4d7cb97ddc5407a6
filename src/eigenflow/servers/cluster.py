"""The connection to a Dask cluster, checked before any work is sent."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from eigenflow.errors import EigenflowError, InputError
from eigenflow.runtime.redaction import redact

if TYPE_CHECKING:
    from prefect_dask import DaskTaskRunner

WAIT_SECONDS = 5
_SHARED = ("eigenflow", "prefect", "prefect_dask", "sklearn", "pandas", "pyarrow")
"""Objects of these libraries travel as pickles, which only the same version is sure to read."""


@contextmanager
def connected(address: str) -> Iterator["DaskTaskRunner"]:
    """A started runner, on a cluster that has workers and our versions."""
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise InputError("dask needs an extra: pip install 'eigenflow[dask]'.") from None

    with DaskTaskRunner(address=address, client_kwargs={"timeout": WAIT_SECONDS}) as runner:
        where = f"The Dask scheduler at {redact(address)}"
        try:
            client = runner.client
        except (OSError, ValueError):
            raise InputError(
                f"{where} does not answer. Give its address as it prints it, such as "
                "tcp://10.0.0.5:8786, or leave out dask to work on this machine."
            ) from None
        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise EigenflowError(
                f"{where} has no workers. Start some with `dask worker`."
            ) from None
        require_same_versions(client.get_versions(packages=_SHARED))
        yield runner


def require_same_versions(versions: dict[str, Any]) -> None:
    """`versions` is what Dask's `Client.get_versions` returns."""
    ours = _packages(versions["client"])
    nodes = {f"worker {address}": found for address, found in versions["workers"].items()}
    for node, found in (nodes | {"scheduler": versions["scheduler"]}).items():
        for name, theirs in _packages(found).items():
            if theirs != ours[name]:
                has = f"has {name} {theirs}" if theirs else f"lacks {name}"
                raise EigenflowError(
                    f"The Dask {node} {has}, but this machine has {name} {ours[name]}. "
                    "Install the same eigenflow[dask] and libraries on the whole cluster."
                )


def _packages(node: dict[str, Any]) -> dict[str, str | None]:
    python = ".".join(node["packages"]["python"].split(".")[:2])
    return {"python": python} | {name: node["packages"].get(name) for name in _SHARED}
