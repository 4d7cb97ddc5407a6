"""Raise at once what a study would raise later, where that is cheap to find out."""

from eigenflow.arms import families, reducers, steps
from eigenflow.arms.sparse import preprocessing_for
from eigenflow.config import Config, objects
from eigenflow.evaluation import scorers
from eigenflow.evaluation.components import Components
from eigenflow.evaluation.design import width_of
from eigenflow.evaluation.folds import build_splitter
from eigenflow.evaluation.plan import plan_study
from eigenflow.search.space import search_for
from eigenflow.sources.addresses import source_of
from eigenflow.streaming import intake
from eigenflow.study.held_rows import held_rows
from eigenflow.tables.records import Table


def check_names(config: Config) -> None:
    """Refuse a name that is not built in. Import paths may be for another machine."""
    given = config.named_models
    others = [name for name in (*config.hyperparameters, *config.grids) if name not in given]
    for model in (*given.values(), *others):
        families.check_name(model)
    for step in config.steps:
        steps.check_name(step)
    for name, reducer in config.named_reducers.items():
        reducers.check_name(name, reducer)
    scorers.check_name(config.metric)
    if objects.is_name(config.cv):
        build_splitter(config.cv, config)


def check_storable(config: Config) -> None:
    """A tracked study ships its models, reducers and steps."""
    parts = [*config.named_models.items(), *((objects.title(s), s) for s in config.steps)]
    parts += config.named_reducers.items()
    parts += [(f"hyperparameters.{name}", given) for name, given in config.hyperparameters.items()]
    parts += [(f"grids.{name}", given) for name, given in config.grids.items()]
    for name, part in parts:
        if not isinstance(part, str):
            from eigenflow.shipping.storable import require_storable

            require_storable(name, objects.restore(part))


def check_table(table: Table, config: Config) -> None:
    preprocessing = preprocessing_for(table, config)
    if table.target is None:
        Components.of(config, width_of(table, preprocessing), table.rows)
        search_for(table, config, preprocessing)
    else:
        plan_study(table, config, preprocessing)


def preflight(config: Config) -> None:
    """For a tracked study on this machine. Only a small local table is read whole."""
    check_names(config)
    check_storable(config)
    for path in config.import_paths():
        objects.locate(path)
    if table := intake.preflight(config):
        check_table(table, config)
        if config.test and not source_of(config.test).remote:
            held_rows(config, table.schema)
