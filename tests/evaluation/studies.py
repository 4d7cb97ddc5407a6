"""Small tables that skip the gate, so that a test gets exactly the columns that it wrote."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.config import Config
from eigenflow.evaluation.conclude import conclude
from eigenflow.evaluation.design import build_design
from eigenflow.evaluation.plan import plan_study
from eigenflow.evaluation.scoring import score_fold
from eigenflow.study.sequence import Stages, examine
from eigenflow.tables.records import Roles, Schema, Table


@dataclass(frozen=True, kw_only=True)
class MadeTable(Table):
    config: Config

    @property
    def preprocessing(self):
        return Preprocessing.of(self, self.config)


def make_table(features, y=None, groups=None, times=None, weights=None, **settings):
    features = pd.DataFrame(features).rename(columns=str)
    levels = {}
    for name in features:
        if features[name].dtype.kind in "fiub":
            features[name] = features[name].astype(float)
        else:
            ranked = settings.get("ordinal", {}).get(name)
            levels[name] = tuple(ranked or sorted(features[name].dropna().unique()))
            features[name] = pd.Categorical(features[name], levels[name])
    target = None if y is None else pd.Series(y, name="y")
    task = None if y is None else "regression" if target.dtype.kind == "f" else "classification"
    classes = tuple(sorted(set(target.tolist()))) if task == "classification" else ()
    named = {"target": (y, "y"), "group": (groups, "subject"), "time": (times, "day")}
    settings |= {key: name for key, (values, name) in named.items() if values is not None}
    config = Config.parse({"task": task, **settings})
    schema = Schema(tuple(features), levels, config.target, task, classes)
    roles = Roles(**config.model_dump(include={"target", "group", "time", "ordinal", "bypass"}))
    return MadeTable(
        "digest",
        schema,
        features,
        target,
        groups,
        times,
        roles=roles,
        weights=weights,
        config=config,
    )


def planned(table):
    return plan_study(table, table.config, table.preprocessing)


def designed(table):
    return build_design(table, table.preprocessing)


def examined(table):
    return examine(table, table.config, Stages())


def signal(rows=120, columns=5, classes=2, seed=0):
    """Correlated columns and a target that they predict; a number if `classes` is None."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) @ rng.normal(size=(columns, columns))
    logits = X @ rng.normal(size=(columns, classes or 1)) + rng.normal(size=(rows, classes or 1))
    return pd.DataFrame(X).add_prefix("x"), logits.argmax(axis=1) if classes else logits[:, 0]


def mixed(rows=90, seed=0):
    """Every kind of column, with gaps and rare levels."""
    rng = np.random.default_rng(seed)

    def pick(levels, weights):
        return rng.choice(np.array(levels, object), rows, p=np.divide(weights, sum(weights)))

    return pd.DataFrame(
        {
            "city": pick(["Oslo", "Bern", "Rome", "#1", "Riga", None], [8, 8, 5, 1, 1, 3]),
            "gappy": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)),
            "smoker": pick(["no", "yes"], [3, 2]),
            "size": pick(["S", "M", "L", None], [3, 3, 3, 1]),
            "offset": 1e6 + rng.normal(size=rows),
            "almost_constant": np.append(np.full(rows - 1, 0.1), 0.7),
        }
    )


SIZES = {"size": ["S", "M", "L"]}


def study(table):
    plan = planned(table)
    folds = [score_fold(table, plan, index) for index in range(len(plan.folds.splits))]
    return plan, conclude(table, plan, folds)


def codes(*sources):
    return {finding.code for source in sources for finding in source.findings}
