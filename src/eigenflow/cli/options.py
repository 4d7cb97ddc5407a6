"""Flags that several commands share. Each is named after the config key that it overrides."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

Flags = dict[str, tuple[Any, str, str]]
Command = TypeVar("Command", bound=Callable[..., None])

Source = Annotated[
    str,
    Argument(metavar="SOURCE", help="An example's name, a YAML file, or a table's path or URL."),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document on stdout.")]

# key: (type, placeholder, help)
FORMAT: Flags = {
    "query": (str, "SQL", "The SELECT statement, if the table is a database's URL."),
    "transpose": (bool, "", "Whether the samples lie in columns."),
    "labels": (str, "TABLE", "A second table, joined by row name, with the target or groups."),
    "sheet": (str, "NAME", "The Excel sheet, by name or position from 0."),
    "separator": (str, "CHAR", "One character, tab, or spaces."),
    "decimal": (str, "CHAR", "The decimal mark: . or ,"),
    "encoding": (str, "NAME", "The text encoding."),
    "header": (bool, "", "Whether the first row holds the names."),
    "skip_rows": (int, "N", "Lines above the header."),
    "missing": (list[str], "TEXT", "Another spelling of a missing value. Repeatable."),
    "stream": (bool, "", "Read the table chunk by chunk. Default: when it is large."),
}
ROLES: Flags = {
    "data": (str, "TABLE", "Use this table in place of the config's."),
    "target": (str, "COL", "The column to predict. Leave it out for PCA alone."),
    "threshold": (float, "X", "Make the target binary: >= X is class 1."),
    "task": (str, "TASK", "classification or regression. Default: inferred."),
    "group": (str, "COL", "Rows that share this column's value share a fold."),
    "group_pattern": (str, "REGEX", "The part of the group column that names the group."),
    "time": (str, "COL", "Test only on rows that are later in this column."),
    "weights": (str, "COL", "A column of row weights, for fitting and scoring."),
    "day_first": (bool, "", "Whether 01/02/2024 is in February."),
    "match_case": (bool, "", "Whether Yes and yes are different labels."),
    "drop": (list[str], "COL", "Leave this column out. Repeatable."),
    "drop_rows": (list[str], "N,M", "Leave these rows out: 1 is the first row of data."),
    "keep": (list[str], "COL", "Use this column although it looks like no feature. Repeatable."),
    "numeric": (list[str], "COL", "Read this column as numbers. Repeatable."),
    "categorical": (list[str], "COL", "Read this column as categories. Repeatable."),
    "bypass": (list[str], "COL", "Give this column to the models beside the components."),
    "steps": (
        str,
        "A,B",
        "Before scaling: log, power, quantile, snv, derivative, dates, or paths.",
    ),
    "scaler": (str, "NAME", "standard, minmax, robust or none."),
    "max_categories": (int, "N", "Dummies per column at most. Default: 30."),
    "min_category_rows": (int, "N", "Pool the categories that have fewer rows. Default: 5."),
}
METHOD: Flags = {
    "goal": (str, "GOAL", "score, or compress: the fewest components that lose under the margin."),
    "distance": (str, "NAME", "Without a target: cosine, euclidean or dot, for nearest rows."),
    "share": (float, "SHARE", "Without a target: of the 10 nearest rows, to keep. Default: 0.9."),
    "reducers": (
        str,
        "A,B",
        "Rivals of PCA: whitened, pls, select, kernel-pca, random, or import paths.",
    ),
    "models": (
        str,
        "A,B",
        "linear, knn, naive-bayes, tree, forest, boosting, svm, or import paths.",
    ),
    "components": (str, "K", "auto, 6, 1-30, or a rule: kaiser, elbow, parallel."),
    "variance": (float, "SHARE", "The fewest components that reach this share."),
    "metric": (str, "M", "The deciding metric, or any scikit-learn scorer's name."),
    "positive": (
        str,
        "CLASS",
        "The class that precision and recall are about. Default: the rarer.",
    ),
    "tune": (bool, "", "Tune both arms' hyperparameters. Default: yes; if not, only k is chosen."),
    "cv": (str, "NAME", "A splitter in place of our folds: loo, GroupKFold, ..., or a path."),
    "folds": (int, "N", "Outer folds. Default: 5."),
    "repeats": (int, "N", "Repeats of the folds. Default: by the table's size."),
    "inner_folds": (int, "N", "Folds that choose k and hyperparameters. Default: 3."),
    "seed": (int, "N", "Seeds the folds, the samples and the models."),
    "margin": (float, "X", "Gains within this distance of 0 do not matter. Default: 0.01."),
    "controls": (bool, "", "Also score no scaling, rotation alone and elimination."),
    "sample_rows": (int, "N", "Compare the models on a sample of this size."),
    "test": (str, "TABLE", "Score the shipped pipelines once on this table, after every choice."),
}
RUNNING: Flags = {
    "name": (str, "NAME", "Names the runs. Default: the table's name."),
    "experiment": (str, "NAME", "The MLflow experiment. Default: eigenflow."),
    "register": (str, "NAME", "Register the recommended pipeline under this name."),
    "log_rows": (bool, "", "Let identifiers and single rows reach the report and MLflow."),
    "workers": (int, "N", "Cores to use. Default: all."),
    "dask": (str, "ADDRESS", "Send the work to this Dask scheduler."),
}
GATE: Flags = {
    "fail_on": (
        list[str],
        "A,B",
        "Exit with 3 on these verdicts or finding codes, or on not-worth-shipping.",
    ),
}
TRUST: Flags = {
    "trust": (list[str], "PACKAGE", "Let a stored study or model import this package. Repeatable."),
}


def with_flags(*groups: Flags) -> Callable[[Command], Command]:
    """Give a command these flags, which it receives in `**options`: `None` where not given."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        flags = [
            inspect.Parameter(
                key,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[kind | None, Option(metavar=placeholder or None, help=text)],
            )
            for group in groups
            for key, (kind, placeholder, text) in group.items()
        ]
        command.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        return command

    return decorate
