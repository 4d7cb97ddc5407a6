"""Run a recorded study again, and compare the two."""

from typing import Any

from eigenflow import api
from eigenflow.config import Config
from eigenflow.config.files import load_config
from eigenflow.errors import InputError
from eigenflow.runtime.cache import forget
from eigenflow.runtime.redaction import MASK
from eigenflow.study.difference import Difference, Recorded, difference
from eigenflow.study.result import Result
from eigenflow.tracking import tags
from eigenflow.tracking.recall import recall
from eigenflow.tracking.store import connect
from eigenflow.tracking.studies import find_study

RERUN_OF = "eigenflow.rerun_of"


def rerun(run: str, **options: Any) -> tuple[Result, Difference]:
    """A new study from the stored config, with `options` on top, and how it differs."""
    with connect() as store:
        study = find_study(store, run)
        original = recall(store, study)
    config = stored_config(original, **options)
    forget(study.data.tags[tags.KEY])  # Cached folds would agree whatever the code does.
    result = api.run(config)
    assert result.tracked
    with connect() as store:
        store.client.set_tag(result.tracked.run_id, RERUN_OF, original.run_id)
        again = recall(store, find_study(store, result.tracked.run_id))
    return result, difference(original, again)


def stored_config(original: Recorded, **options: Any) -> Config:
    """The study's method and table. Unless `options` say so, it runs here and registers nothing."""
    data = original.settings["data"]
    if not options.get("data"):
        if data.startswith("dataframe:"):
            raise InputError(
                "This study's table was a DataFrame, which is not stored. Save it to a file and "
                "pass that with --data."
            )
        if "://" in data and MASK in data:
            raise InputError(
                f"The credentials of {data} are not stored. Pass the whole URL with --data."
            )
    # A pinned digest would refuse a changed table, which a rerun is there to report.
    elsewhere = dict.fromkeys(("register", "dask", "workers", "sha256"))
    return load_config(Config.parse(original.settings | elsewhere), **options)


def in_words(changed: Difference) -> str:
    original = changed.runs[0][:8]
    if changed.same_result:
        data = "the data is the same" if changed.same_data else "the data has changed"
        link = "and" if changed.same_data else "but"
        return f"Reproduced {original}: {data}, {link} the spectrum, scores and verdicts agree."
    if not changed.same_data:
        return f"Not reproduced: the data has changed since {original}."
    cause = f" These versions differ: {', '.join(changed.versions)}." if changed.versions else ""
    return f"Not reproduced: the data is the same as in {original}, but the result is not.{cause}"
