"""Run studies from Python, and use the pipelines that they ship."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack

from eigenflow.config import Config
from eigenflow.config.files import TABLES, load_config
from eigenflow.config.options import Options, ReadingOptions, ScoringOptions, documenting
from eigenflow.errors import InputError
from eigenflow.runtime.guest import as_guest
from eigenflow.runtime.progress_bar import progress_bar

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike
    from sklearn.pipeline import Pipeline

    from eigenflow.study.difference import Difference
    from eigenflow.study.final_check import FinalCheck
    from eigenflow.study.matrix import Summary
    from eigenflow.study.result import Result
    from eigenflow.tables.records import Schema

Rows: TypeAlias = "pd.DataFrame | ArrayLike | str | Path"
Source: TypeAlias = "Rows | Config"
Job: TypeAlias = Literal["predict", "transform", "reconstruct"]


@documenting(Options)
@as_guest()
@progress_bar()
def compare(source: Source, y: "ArrayLike | None" = None, **options: Unpack[Options]) -> "Result":
    """Score each model with and without PCA, in this process, with no servers and no tracking.

    `source` is a DataFrame, an array, a sparse matrix, a path, a URL, a YAML file or an example.
    `y` holds the target of a DataFrame or an array, unless `target` names its column; `group`,
    `time` and `weights` may hold their values too, and `test` a pair `(X, y)`. Pipelines are
    fitted when you ask for one.
    """
    from eigenflow.streaming.intake import load_table
    from eigenflow.study.checks import check_names
    from eigenflow.study.sequence import Stages, examine

    with _configured(source, y, options) as config:
        if config.register_as or config.dask:
            raise InputError("register and dask need a tracked study: use eigenflow.run.")
        check_names(config)
        return examine(load_table(config), config, Stages())


@documenting(Options)
@as_guest()
@progress_bar()
def run(source: Source, y: "ArrayLike | None" = None, **options: Unpack[Options]) -> "Result":
    """Run `compare`'s study as a Prefect flow, and record it with its pipelines in MLflow."""
    from eigenflow.servers.session import session

    flows = partial(import_module, "eigenflow.flows.study")
    with _configured(source, y, options) as config, session(config, meanwhile=flows):
        return flows().study(config)


@documenting(Options)
@as_guest()
@progress_bar()
def run_matrix(
    source: Source, y: "ArrayLike | None" = None, **options: Unpack[Options]
) -> "Summary":
    """Run one study for each combination in the config's `matrix`, as subflows.

    A study that fails is listed in the summary's `failed`, and stops no other.
    """
    from eigenflow.servers.session import session
    from eigenflow.study.checks import check_names
    from eigenflow.study.matrix import expand

    flows = partial(import_module, "eigenflow.flows.matrix")
    with _configured(source, y, options, matrix=True) as config:
        for one in expand(config):  # These mistakes need no server.
            check_names(one)
        with session(meanwhile=flows):
            return flows().matrix(config)


@documenting(ReadingOptions)
def predict(
    model: "str | Path | Result", table: Rows, **options: Unpack[ReadingOptions]
) -> "pd.DataFrame":
    """Each row's identifiers, `prediction` and, where the model has them, probabilities.

    `model` is what `compare` or `run` returned, a run id, a model URI or folder, or a registered
    name. `table` is a DataFrame, whose index is kept, an array, a path or a URL.
    """
    return _applied("predict", model, table, options)


@documenting(ReadingOptions)
def transform(
    model: "str | Path | Result",
    table: Rows,
    reconstruct: bool = False,
    vector: bool | None = None,
    **options: Unpack[ReadingOptions],
) -> "pd.DataFrame":
    """Each row's components, or with `reconstruct` the row as they remember it. See `predict`.

    With `vector`, the components come as one column of float32 arrays, which is the default if
    the study compressed or searched vectors.
    """
    return _applied("reconstruct" if reconstruct else "transform", model, table, options, vector)


@documenting(ScoringOptions)
@as_guest()
def score(
    model: "str | Path | Result",
    table: Rows,
    y: "ArrayLike | None" = None,
    **options: Unpack[ScoringOptions],
) -> "FinalCheck":
    """Score a pipeline, and its other arm, on rows with a target, by its study's metric.

    `model` and `table` are as in `predict`. `y` holds the target, unless `table` has its column.
    """
    from eigenflow.sources.lending import in_rows, labelled
    from eigenflow.study.held_rows import HeldRows

    if isinstance(model, str | Path):
        from eigenflow.tracking.rescoring import stored_model
        from eigenflow.tracking.store import connect

        asked = load_config(Config(), metric=options.get("metric"), trust=options.get("trust"))
        with connect(sweep=False) as store:
            shipped = stored_model(store, str(model), asked)
    else:
        shipped = _result("predict", model).shipped(everything=False)
    method = shipped.method
    if options.get("metric") and options["metric"] != method.metric:
        method = method.model_copy(update={"margin": None})
    if y is not None and (shipped.schema.transposed or options.get("transpose")):
        table = in_rows(table, y, shipped.schema.columns, options.get("transpose"))
        options["transpose"] = False
    rows = table if y is None else labelled(table, y, shipped.schema.target)
    with _configured(method, None, {**options, "data": rows}) as config:
        return shipped.check(HeldRows.read(config, shipped.schema), config)


def rerun(run_id: str, **options: Any) -> tuple["Result", "Difference"]:
    """A new study from a stored config, with `options` on top, and how the two differ."""
    from eigenflow.runtime.cache import forget
    from eigenflow.study.difference import difference
    from eigenflow.study.provenance import study_key
    from eigenflow.study.reproduction import stored_config
    from eigenflow.tracking import tags
    from eigenflow.tracking.recall import mark_rerun, recall
    from eigenflow.tracking.store import connect
    from eigenflow.tracking.studies import find_study

    with connect() as store:
        study = find_study(store, run_id)
        original = recall(store, study)
    config = stored_config(original, **options)
    # Cached folds would agree whatever the code does.
    forget(study_key(study.data.tags[tags.DIGEST], config))
    result = run(config)
    assert result.tracked
    with connect() as store:
        mark_rerun(store, result.tracked.run_id, original.run_id)
        again = recall(store, find_study(store, result.tracked.run_id))
    return result, difference(original, again)


def fitted(job: Job, model: "str | Path | Result", trust: list[str]) -> tuple["Pipeline", "Schema"]:
    """The pipeline that `model` stands for in this job, and the columns that it takes."""
    if isinstance(model, str | Path):
        from eigenflow.tracking.loading import load
        from eigenflow.tracking.store import connect

        with connect(sweep=False) as store:
            loaded = load(store, str(model), "predict" if job == "predict" else "transform", trust)
        return loaded.pipeline, loaded.schema
    result = _result(job, model)
    if job == "predict" and result.comparison:
        return result.pipelines.get(*result.comparison.recommended), result.table.schema
    return result.transformer(), result.table.schema


def _result(job: Job, model: Any) -> "Result":
    from eigenflow.study.result import Result

    if not isinstance(model, Result):
        raise InputError("Give a run id, a model's name, or what compare or run returned.")
    if job == "predict" and not model.comparison:
        raise InputError("This study is PCA alone and predicts nothing. Use transform.")
    return model


@as_guest()
def _applied(
    job: Job,
    model: "str | Path | Result",
    table: Rows,
    options: Mapping[str, Any],
    vector: bool | None = None,
) -> "pd.DataFrame":
    import pandas as pd
    from scipy.sparse import issparse

    from eigenflow.shipping.applying import answers
    from eigenflow.shipping.vector_column import with_arrays
    from eigenflow.sources.arrays import as_frame

    pipeline, schema = fitted(job, model, load_config(Config(), trust=options.get("trust")).trust)
    rows = None if isinstance(table, str | Path) or issparse(table) else as_frame(table)
    if rows is not None and set(schema.columns) <= set(map(str, rows)):
        rows = rows.rename(columns=str)  # Positions that are the model's names.
    with _configured(
        Config(), None, {**options, "data": table if rows is None else rows}
    ) as config:
        chunks = answers(job, pipeline, schema, config, vector)
        frame = pd.concat(map(with_arrays, chunks), ignore_index=True)
    if rows is None or len(rows) != len(frame) or options.get("transpose"):
        return frame
    if schema.transposed and schema.columns[0] in rows.index.astype(str):
        return frame  # Its index names the features.
    return frame.set_axis(rows.index)


@contextmanager
def _configured(
    source: Source, y: Any, given: Mapping[str, Any], matrix: bool = False
) -> Iterator[Config]:
    """The config, with any table in memory lent to the gate for as long as the study needs it."""
    options = dict(given)
    if not isinstance(source, str | Path | Config):
        source, options["data"] = Config(), source
    if y is not None:
        if options.get("target") is not None:
            raise InputError("Give y or target, not both.")
        if isinstance(options.get("data"), str | Path | None) and not isinstance(y, str):
            raise InputError("y is for a DataFrame or an array. For a file, name it with target.")
        options["target"] = y
    with ExitStack() as stack:
        if any(not isinstance(options.get(key), str | Path | None) for key in TABLES):
            from eigenflow.sources.lending import lent

            options = stack.enter_context(lent(options))
        config = load_config(source, **options)
        if config.matrix and not matrix:
            raise InputError("This config holds a matrix: use eigenflow.run_matrix.")
        yield config
