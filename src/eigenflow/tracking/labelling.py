"""The user's own tags on a study."""

from collections.abc import Sequence

from mlflow.entities import Run, RunTag
from mlflow.exceptions import MlflowException

from eigenflow.errors import InputError, suggest
from eigenflow.runtime.redaction import redact
from eigenflow.tracking.store import Store

_RESERVED = ("eigenflow.", "mlflow.", "prefect.", "version.")


def own_tags(study: Run) -> dict[str, str]:
    labels = study.data.tags
    return {key: labels[key] for key in sorted(labels) if not key.startswith(_RESERVED)}


def parse_tags(pairs: Sequence[str]) -> dict[str, str]:
    """
    >>> parse_tags(["ticket=DS-7", "formula=a=b"])
    {'ticket': 'DS-7', 'formula': 'a=b'}
    """
    labels = {}
    for pair in pairs:
        key, sign, value = map(str.strip, pair.partition("="))
        if not (key and sign):
            raise InputError(f"{pair!r} is no tag. Write KEY=VALUE, such as stage=reviewed.")
        if key.startswith(_RESERVED):
            raise InputError(f"Tags that start with {key.partition('.')[0]}. are not yours to set.")
        labels[key] = redact(value)
    return labels


def change_tags(store: Store, study: Run, added: dict[str, str], removed: Sequence[str]) -> Run:
    run_id, present = study.info.run_id, own_tags(study)
    for key in removed:
        if key not in present:
            hint = suggest(key, present) if present else ""
            raise InputError(f"The study {run_id[:8]} has no tag {key!r} of yours. {hint}".strip())
    batch = [RunTag(key, value) for key, value in added.items()]
    try:
        store.client.log_batch(run_id, tags=batch, synchronous=True)
    except MlflowException as error:
        if error.error_code != "INVALID_PARAMETER_VALUE":
            raise
        raise InputError(f"MLflow refuses this tag. {error.message[:300]}") from None
    for key in set(removed) - set(added):
        store.client.delete_tag(run_id, key)
    return store.client.get_run(run_id)
