"""Addresses with credentials: parameters hold them masked, and a Secret block whole."""

from contextlib import suppress
from hashlib import sha256
from typing import Any

from prefect.blocks.system import Secret

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.runtime.redaction import MASK, redact

ADDRESSES = ("data", "labels", "test", "dask")


def deposit(deployment: str, config: Config) -> None:
    """Keep what a dump of `config` masks, for the runs of this deployment."""
    addresses = (getattr(config, key) for key in ADDRESSES)
    if whole := [address for address in addresses if address and redact(address) != address]:
        Secret(value=whole).save(_block(deployment), overwrite=True)
    else:
        forget(deployment)


def restore(deployment: str, config: Config) -> Config:
    """Undo the masking. Credentials go only to the very address that they were deposited for."""
    masked = {key: value for key in ADDRESSES if MASK in (value := getattr(config, key) or "")}
    if not masked:
        return config
    whole: dict[str, str] = {}
    with suppress(ValueError):  # Prefect's way of saying that there is no such block.
        secret: Any = Secret.load(_block(deployment))
        whole = {redact(address): address for address in secret.get()}
    for address in masked.values():
        if address not in whole:
            raise InputError(
                f"This schedule holds no credentials for {address}. "
                "Give the whole address to `eigenflow schedule` again."
            )
    return config.model_copy(update={key: whole[address] for key, address in masked.items()})


def forget(deployment: str) -> None:
    with suppress(ValueError):
        Secret.delete(_block(deployment))


def _block(deployment: str) -> str:
    return f"eigenflow-{sha256(deployment.encode()).hexdigest()[:16]}"
