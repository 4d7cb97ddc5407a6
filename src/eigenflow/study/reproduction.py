"""The config that repeats a recorded study, and how the two compare."""

from typing import Any

from eigenflow.config import Config
from eigenflow.config.files import load_config
from eigenflow.config.trust import require_trust
from eigenflow.errors import InputError
from eigenflow.findings import flag
from eigenflow.runtime.redaction import MASK
from eigenflow.sources.read_only import GUARDED, dialect
from eigenflow.study.difference import Difference, Recorded


def stored_config(original: Recorded, **options: Any) -> Config:
    """The study's method and table. Unless `options` say so, it runs here and registers nothing."""
    for key in ("data", "labels"):
        data = "" if options.get(key) else original.settings.get(key) or ""
        if data.startswith("dataframe:"):
            raise InputError(
                "This study's table was a DataFrame, which is not stored. Save it to a file and "
                f"pass that with --{key}."
            )
        if "://" in data and MASK in data:
            raise InputError(
                f"The credentials of {data} are not stored. Pass the whole URL with --{key}."
            )
    # A pinned digest would refuse a changed table, which a rerun is there to report.
    left_out = {"register", "dask", "workers", "sha256", "trust", "matrix", "test", "fail_on"}
    left_out |= {key for key in ("metric", "cv") if options.get(key)}
    stored = Config.parse({k: v for k, v in original.settings.items() if k not in left_out})
    config = load_config(stored, **options)
    require_trust(stored.import_paths(), config.trust, f"The study {original.run_id[:8]}")
    if config.query and not options.get("query") and dialect(config.data or "") not in GUARDED:
        raise InputError(
            "Eigenflow cannot keep a stored query from changing this kind of database. Read the "
            f"query, and if it is harmless, pass it with {flag('query', config.query)}"
        )
    return config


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
