"""Run studies from Python, and use the pipelines that they ship."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from eigenflow.config import Config
from eigenflow.config.files import load_config
from eigenflow.errors import InputError
from eigenflow.runtime.guest import as_guest

if TYPE_CHECKING:
    import pandas as pd

    from eigenflow.study.matrix import Summary
    from eigenflow.study.result import Result

Source: TypeAlias = "pd.DataFrame | str | Path | Config"
Rows: TypeAlias = "pd.DataFrame | str | Path"
Job: TypeAlias = Literal["predict", "transform", "reconstruct"]


@as_guest()
def compare(source: Source, **options: Any) -> "Result":
    """Run a study in this process, with no servers and no tracking.

    `source` is a DataFrame, a table's path or URL, a YAML file or an example's name.
    The options are the config's keys, such as `target`, `models` and `components`.
    """
    from eigenflow.evaluation import workers
    from eigenflow.pca.crosscheck import cross_check
    from eigenflow.streaming.intake import load_table
    from eigenflow.study.result import assemble
    from eigenflow.study.sequence import prepare, take_spectrum

    with _configured(source, options) as config:
        if config.register_as or config.dask:
            raise InputError("register and dask need a tracked study: use eigenflow.run.")
        table = load_table(config)
    plan, design = prepare(table)
    spectrum = take_spectrum(design)
    check = cross_check(design.matrix, spectrum, config.seed)
    return assemble(table, plan, design, spectrum, check, workers.score_folds(table, plan))


@as_guest()
def run(source: Source, **options: Any) -> "Result":
    """Run a study as a Prefect flow and record it in MLflow. The arguments are `compare`'s."""
    from eigenflow.servers.session import session

    flows = partial(import_module, "eigenflow.flows.study")
    with _configured(source, options) as config, session(config, meanwhile=flows):
        return flows().study(config)


@as_guest()
def run_matrix(source: Source, **options: Any) -> "Summary":
    """Run one study for each combination in the config's `matrix`, as subflows.

    A study that fails is listed in the summary's `failed`, and stops no other.
    """
    from eigenflow.servers.session import session
    from eigenflow.study.matrix import expand

    with _configured(source, options, matrix=True) as config:
        expand(config)  # Its mistakes need no server.
        with session():
            from eigenflow.flows.matrix import matrix

            return matrix(config)


def predict(model: "str | Path | Result", table: Rows, **options: Any) -> "pd.DataFrame":
    """Each row's identifiers, `prediction` and, where the model has them, probabilities.

    `model` is what `run` returned, a run id, a model URI or folder, or a registered name.
    The options say how to read the table, such as `sheet` and `missing`.
    """
    return _applied("predict", model, table, options)


def transform(
    model: "str | Path | Result", table: Rows, reconstruct: bool = False, **options: Any
) -> "pd.DataFrame":
    """Each row's components, or with `reconstruct` the row as they remember it. See `predict`."""
    return _applied("reconstruct" if reconstruct else "transform", model, table, options)


def apply(job: Job, model: str, config: Config) -> Iterator["pd.DataFrame"]:
    """What `predict` and `transform` give for `config.data`, in pieces that fit in memory."""
    from eigenflow.shipping.applying import answers, components, predictions
    from eigenflow.shipping.fitting import reconstruct
    from eigenflow.tracking.loading import load
    from eigenflow.tracking.store import connect

    with connect(sweep=False) as store:
        loaded = load(store, model, "predict" if job == "predict" else "transform")
    answer = {"predict": predictions, "transform": components, "reconstruct": reconstruct}[job]
    return answers(answer, loaded.pipeline, loaded.schema, config)


@as_guest()
def _applied(
    job: Job, model: "str | Path | Result", table: Rows, options: dict[str, Any]
) -> "pd.DataFrame":
    import pandas as pd

    if not isinstance(model, str | Path):
        if not (tracked := getattr(model, "tracked", None)):
            raise InputError("Give a run id, a model's name, or what eigenflow.run returned.")
        model = tracked.run_id
    with _configured(Config(), options | {"data": table}) as config:
        frame = pd.concat(apply(job, str(model), config), ignore_index=True)
    aligned = isinstance(table, pd.DataFrame) and len(table) == len(frame)
    return frame.set_axis(table.index) if aligned else frame  # type: ignore[union-attr]


@contextmanager
def _configured(source: Source, options: dict[str, Any], matrix: bool = False) -> Iterator[Config]:
    """The config, with a DataFrame lent to the gate for as long as the study needs it."""
    if not isinstance(source, str | Path | Config):
        source, options = Config(), options | {"data": source}
    if isinstance(options.get("data"), str | Path | None):
        config = load_config(source, **options)
        if config.matrix and not matrix:
            raise InputError("This config holds a matrix: use eigenflow.run_matrix.")
        yield config
        return

    import pandas as pd

    from eigenflow.sources.addresses import lend

    if not isinstance(frame := options["data"], pd.DataFrame):
        raise InputError(f"Give a pandas DataFrame or a path, not a {type(frame).__name__}.")
    with lend(frame) as data, _configured(source, options | {"data": data}, matrix) as config:
        yield config
