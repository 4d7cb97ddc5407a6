"""The gate: from a config to a table that is ready to study."""

import hashlib

import pandas as pd

from eigenflow.config import Config
from eigenflow.errors import InputError, suggest
from eigenflow.tables import sources
from eigenflow.tables.records import Schema, Table


def _read(config: Config) -> tuple[pd.DataFrame, str]:
    data = sources.address(config)
    if sources.is_frame(data):
        frame = sources.borrow(data).reset_index(drop=True).rename(columns=str)
        return frame, hashlib.sha256(pd.util.hash_pandas_object(frame).to_numpy()).hexdigest()
    file = sources.fetch(config)
    first = file.path.read_bytes()[:4000].splitlines()[0].decode()
    frame = pd.read_csv(file.path, sep=max(",;\t", key=first.count), na_values=[" "])
    return frame.dropna(axis=1, how="all"), file.digest


def load_table(config: Config) -> Table:
    frame, digest = _read(config)
    for name in (config.target, config.group, config.time, *config.drop):
        if name is not None and name not in frame:
            raise InputError(f"There is no column {name!r}. {suggest(name, frame.columns)}")
    target, task, classes = None, None, ()
    if config.target:
        frame = frame.dropna(subset=config.target).reset_index(drop=True)
        target = frame.pop(config.target)
        if config.threshold is not None:
            target = (target >= config.threshold).astype(int)
        many = target.dtype.kind in "if" and target.nunique() > 15
        task = config.task or ("regression" if many else "classification")
        if task == "regression":
            target = target.astype(float)
        else:
            classes = tuple(sorted(set(target.tolist())))
    groups = pd.factorize(frame.pop(config.group))[0] if config.group else None
    times = pd.factorize(frame.pop(config.time), sort=True)[0] if config.time else None
    ids = [c for c in frame if c in ("id", "rownames", "customerID", "instant", "name")]
    features = frame.drop(columns=[*ids, *config.drop], errors="ignore")
    features = features.astype(
        {c: float if features[c].dtype.kind in "ifb" else "category" for c in features}
    )
    levels = {c: tuple(features[c].cat.categories) for c in features.select_dtypes("category")}
    name = config.name or sources.default_name(sources.address(config))
    return Table(
        config.model_copy(update={"name": name, "task": task}),
        digest,
        Schema(tuple(features), levels, config.target, task, classes, tuple(ids)),
        features,
        target,
        groups,
        times,
        dropped=dict.fromkeys(ids, "identifier"),
    )


def preflight(config: Config) -> Table | None:
    return None if sources.is_url(sources.address(config)) else load_table(config)
