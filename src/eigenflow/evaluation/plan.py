"""Everything that is decided before any model is fitted, and all that can be refused by then."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

import numpy as np

from eigenflow.arms.arm import ARMS, CONTROLS, ArmKind, ArmName, with_reducer
from eigenflow.arms.families import MODELS
from eigenflow.arms.models import Model, build_model
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.arms.quiet import quiet
from eigenflow.arms.reducers import OWN, Reducer, build_reducer
from eigenflow.config.sections import MethodSettings
from eigenflow.errors import InputError
from eigenflow.evaluation import budget, criterion
from eigenflow.evaluation.budget import Search, Workload
from eigenflow.evaluation.components import Components
from eigenflow.evaluation.design import width_of
from eigenflow.evaluation.folds import Folds, material, our_folds, users_folds
from eigenflow.evaluation.metrics import Metric, metrics_for
from eigenflow.evaluation.sampling import sample_rows
from eigenflow.evaluation.scorers import build_metric
from eigenflow.evaluation.splits import Splitter, target_values
from eigenflow.evaluation.tuning import class_rule
from eigenflow.findings import Finding
from eigenflow.tables.records import Table

_USUAL_FOLDS = 15

Key = tuple[str, ArmName]
"""A model's name, and one of its arms."""


@dataclass(frozen=True)
class Plan:
    """What was decided, where the config is what was asked."""

    rows: np.ndarray
    """The positions in the table of the rows that models are compared on."""
    folds: Folds
    inner_runs: int
    """How many of each fold's inner folds run."""
    models: dict[str, Model]
    arms: dict[ArmName, ArmKind]
    goal: str
    components: Components
    searches: dict[Key, Search]
    """Of each arm that has a k of its own."""
    widths: dict[str, int]
    """Each model's columns before a reducer, without those that bypass it."""
    metric: Metric
    metrics: dict[str, Metric]
    """All that are logged."""
    positive: int | None
    """The code of the class that precision and recall are about."""
    tolerance: tuple[float, float]
    """The least and the most by which a smaller k may trail the best, and still be chosen."""
    margin: float
    repeats: int | None
    """`None` with a splitter of the user's."""
    sample_size: int | None
    seconds: float
    """A rough estimate of the CPU time that all folds take."""
    cells: int
    """Rows times encoded columns."""
    findings: tuple[Finding, ...]

    @property
    def shipping(self) -> list[ArmName]:
        return [arm for arm, kind in self.arms.items() if not kind.is_control]

    @property
    def reducers(self) -> dict[ArmName, Reducer]:
        """PCA and its rivals."""
        return {
            arm: kind.reducer for arm, kind in self.arms.items() if kind.reducer and kind.has_own_k
        }

    def searches_k(self, arm: ArmName) -> bool:
        return self.components.searching and arm in self.reducers and self.reducers[arm].sized

    def scores_each_k(self, arm: ArmName) -> bool:
        """To compress, k is chosen after the folds. So a control has to be ready for any."""
        follows = self.arms[arm].is_control and not self.arms[arm].keeps_all
        return self.goal == "compress" and self.searches_k("with_pca" if follows else arm)

    @property
    def is_stock(self) -> bool:
        """Whether the folds run nothing but our own models on our own preprocessing."""
        models = self.models.values()
        ours = all(model.is_stock and model.preprocessing.is_plain for model in models)
        ours = ours and all(reducer.kind != OWN for reducer in self.reducers.values())
        return ours and not self.metric.is_scorer


@quiet()
def plan_study(table: Table, method: MethodSettings, preprocessing: Preprocessing) -> Plan:
    """Decide what `method` leaves open for a table with a target, and lay out the folds."""
    task, classes = table.schema.task, table.schema.classes
    assert task
    model_named = cache(
        partial(build_model, method=method, table=table, preprocessing=preprocessing)
    )
    width = cache(partial(width_of, table))
    named = [model_named(name) for name in method.named_models]
    # A model that has hyperparameters was meant to run, whatever it costs.
    configured = [model_named(name) for name in (*method.hyperparameters, *method.grids)]
    defaults = [] if named else [model_named(name) for name in budget.default_models(table)]
    positive = criterion.positive_class(classes, target_values(table), method.positive)
    ours = metrics_for(task, positive, None if positive is None else classes[positive])
    asked = (
        None
        if method.metric is None
        else build_metric(method.metric, ours, task, np.array(classes), positive)
    )
    widest = max(width(model.preprocessing) for model in named or defaults)
    reducers = _reducers(method, table, widest)
    work = Workload(
        rows=table.rows,
        width=widest,
        bypass=width(preprocessing.only_bypass) if preprocessing.bypass.names else 0,
        classes=len(classes) or 1,
        components=Components.of(method, widest, table.rows),
        folds=method.folds,
        train_share=1 - 1 / method.folds,
        inner_folds=method.inner_folds,
        controls=method.controls,
        metric=asked,
        sparse_k=preprocessing.sparse_k,
        filled=table.features.size / table.rows,
        reducers=tuple(reducers.values()),
        compressing=method.goal == "compress",
    )
    size = method.sample_rows or table.rows
    if not method.sample_rows and method.cv is None:
        size = budget.default_rows(work, next(iter(defaults), None))
    rows = sample_rows(table, size, method.seed)
    splitter, work = Splitter.of(table, rows, method.folds), replace(work, rows=len(rows))
    folds = None if method.cv is None else users_folds(table, rows, splitter, method)
    if folds:
        count, share = len(folds.splits), np.mean([len(s.train) for s in folds.splits]) / len(rows)
        work = replace(work, folds=count, train_share=share, patience=min(1, _USUAL_FOLDS / count))

    models = named or _in_order([*budget.affordable(work, defaults), *configured])
    repeats = None if folds else _repeats(method, work, models, splitter)
    folds = folds or our_folds(table, splitter, method, repeats or 1)
    choosing = work.components.searching or any(len(m.candidates) > 1 for m in models)
    if choosing and not all(map(folds.inner, range(len(folds.splits)))):
        raise InputError(
            f"Choosing k and hyperparameters within each fold needs more than "
            f"{material(table, splitter)}. Fix k with components or variance and pass --no-tune, "
            "or bring more rows."
        )
    decided = criterion.decide(asked, ours, method, table, rows, folds, models)
    searches, guarded = {}, method.tune and decided.metric.one_sided and len(classes) == 2
    for model, (arm, reducer) in product(models, reducers.items()):
        search = replace(work, width=width(model.preprocessing)).search(model, reducer)
        if method.tune and classes:
            rule = class_rule(model, decided.metric, np.bincount(target_values(table)), positive)
            search = replace(search, rule=rule, guarded=guarded)
        searches[model.name, arm] = replace(search, seed=method.seed)
    return Plan(
        rows=rows,
        folds=folds,
        inner_runs=work.inner_runs,
        models={model.name: model for model in models},
        arms={"without_pca": ARMS["without_pca"]}
        | {arm: with_reducer(reducer) for arm, reducer in reducers.items()}
        | (_controls(preprocessing, widest, table.rows) if method.controls else {}),
        goal=method.goal,
        components=work.components,
        searches=searches,
        widths={model.name: width(model.preprocessing) for model in models},
        metric=decided.metric,
        metrics=decided.logged,
        positive=positive,
        tolerance=(decided.margin / 10, decided.margin / 2) if method.tune else (0, 0),
        margin=decided.margin,
        repeats=repeats,
        sample_size=size if size < table.rows else method.sample_rows,
        seconds=(repeats or 1) * work.seconds(models),
        cells=len(rows) * widest,
        findings=(*_findings(table, method, folds, repeats), *decided.findings),
    )


def _reducers(method: MethodSettings, table: Table, width: int) -> dict[ArmName, Reducer]:
    """PCA comes first. With more columns than rows, PLS is what an expert would try beside it."""
    sparse = bool(table.schema.sparse)
    rivals = method.named_reducers or ({"pls": "pls"} if width > table.rows and not sparse else {})
    return {
        f"with_{name}": build_reducer(name, given, method.seed, sparse)
        for name, given in ({"pca": "pca"} | rivals).items()
    }


def _controls(preprocessing: Preprocessing, width: int, rows: int) -> dict[ArmName, ArmKind]:
    """No arm can keep all components of a sparse matrix if only the first are taken."""
    is_partial = 0 < preprocessing.sparse_k < min(width, rows)
    return {name: kind for name, kind in CONTROLS.items() if not (is_partial and kind.keeps_all)}


def _in_order(models: list[Model]) -> list[Model]:
    """Ours first, from the simplest on, so that it wins a tie."""
    order = {name: place for place, name in enumerate(MODELS)}
    return sorted(dict.fromkeys(models), key=lambda model: order.get(model.name, len(order)))


def _repeats(
    method: MethodSettings, work: Workload, models: list[Model], splitter: Splitter
) -> int:
    # Scoring the same folds again would narrow the interval without adding any evidence.
    if splitter.times is not None or splitter.units.max() + 1 < 2 * method.folds:
        return 1
    return method.repeats or budget.default_repeats(work, models, named=bool(method.models))


def _findings(
    table: Table, method: MethodSettings, folds: Folds, repeats: int | None
) -> Iterator[Finding]:
    if (rows := len(folds.splitter.units)) < table.rows:
        yield Finding(
            "sampled-rows",
            f"Models are compared and fitted on a seeded sample of {rows:,} of the "
            f"{table.total_rows:,} rows. Set sample_rows to use more.",
        )
    yield from folds.findings
    if (classes := table.schema.classes) and repeats:
        counts = np.bincount(folds.splitter.strata, minlength=len(classes))
        if small := np.flatnonzero(counts < folds.count).tolist():
            listed = ", ".join(f"{classes[code]!r} has {counts[code]}" for code in small[:5])
            yield Finding(
                "small-classes",
                f"Some classes have fewer rows than the {folds.count} folds: {listed}"
                f"{', ...' if len(small) > 5 else ''}. They are kept, but their own scores mean "
                "little. Merge them, or bring more rows.",
                (str(table.schema.target),),
                attention=True,
            )
    if method.repeats and method.repeats != (repeats or 1):
        reason = "in time order" if table.roles.time else "of so few groups or distinct rows"
        message = f"Folds {reason} would only recur, so they run once."
        own = "The splitter's folds run once. For repeats, give one such as RepeatedKFold."
        yield Finding("single-repeat", message if repeats else own)
