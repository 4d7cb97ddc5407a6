"""The two ways to run a study from Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from eigenflow.config import Config
from eigenflow.config_files import load_config
from eigenflow.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from eigenflow.result import Result

Source: TypeAlias = "pd.DataFrame | str | Path | Config"


def compare(source: Source, **options: Any) -> "Result":
    """Run a study in this process, with no servers and no tracking.

    `source` is a DataFrame, a table's path or URL, a YAML file or an example's name.
    The options are the config's keys, such as `target`, `models` and `components`.
    """
    from eigenflow.evaluation import workers
    from eigenflow.evaluation.plan import plan_study
    from eigenflow.evaluation.preprocess import build_design
    from eigenflow.pca.crosscheck import cross_check
    from eigenflow.pca.decompose import decompose
    from eigenflow.result import assemble
    from eigenflow.tables.gate import load_table

    with _configured(source, options) as config:
        if config.register_as or config.dask:
            raise InputError("register and dask need a tracked study: use eigenflow.run.")
        table = load_table(config)
    plan, design = plan_study(table), build_design(table)
    spectrum = decompose(design.matrix)
    check = cross_check(design.matrix, spectrum, config.seed)
    return assemble(table, plan, design, spectrum, check, workers.score_folds(table, plan))


def run(source: Source, **options: Any) -> "Result":
    """Run a study as a Prefect flow and record it in MLflow. The arguments are `compare`'s."""
    from eigenflow.flows.session import session

    with _configured(source, options) as config, session(config):
        from eigenflow.flows.study import study

        return study(config)


@contextmanager
def _configured(source: Source, options: dict[str, Any]) -> Iterator[Config]:
    """The config, with a DataFrame lent to the gate for as long as the study needs it."""
    if not isinstance(source, str | Path | Config):
        source, options = Config(), options | {"data": source}
    if isinstance(options.get("data"), str | Path | None):
        config = load_config(source, **options)
        if config.matrix:
            raise InputError("This config holds a matrix: use eigenflow.run_matrix.")
        yield config
        return

    import pandas as pd

    from eigenflow.tables.sources import lend

    if not isinstance(frame := options["data"], pd.DataFrame):
        raise InputError(f"Give a pandas DataFrame or a path, not a {type(frame).__name__}.")
    with lend(frame) as data, _configured(source, options | {"data": data}) as config:
        yield config
