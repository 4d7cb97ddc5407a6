"""Everything that is decided before any model is fitted, and all that can be refused by then."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from eigenflow.arms import models
from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.evaluation import budget
from eigenflow.evaluation.fast.encoding import EncodedColumns, bypass_columns, pca_columns
from eigenflow.evaluation.metrics import METRICS, metrics_for
from eigenflow.evaluation.records import Comparison, Design
from eigenflow.evaluation.sampling import sample_rows
from eigenflow.evaluation.splits import Split, Splitter, target_values
from eigenflow.findings import Finding
from eigenflow.pca.rules import choose, for_variance
from eigenflow.pca.spectrum import Spectrum
from eigenflow.tables.records import Table

MARGIN = 0.01
IMBALANCE = 0.8
DEFAULT_VARIANCE = 0.95


@dataclass(frozen=True)
class Plan:
    """For PCA alone, it has no splits."""

    config: Config
    """With models, repeats, metric and any sample decided: running it gives the same study."""
    rows: np.ndarray
    """The positions in the table of the rows that models are compared on."""
    splits: tuple[Split, ...] = ()
    """The outer folds, repeat after repeat."""
    splitter: Splitter | None = None
    grids: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """Each model's candidates for k; where k is not searched for, the points of its curve."""
    searching: bool = False
    """Whether inner folds choose k."""
    seconds: float = 0.0
    """A rough estimate of the CPU time that all folds take."""
    cells: int = 0
    """Rows times encoded columns."""
    findings: tuple[Finding, ...] = ()

    @property
    def margin(self) -> float:
        assert self.config.margin is not None
        return self.config.margin

    @property
    def metric(self) -> str:
        assert self.config.metric, "PCA alone has no metric"
        return self.config.metric

    def inner_splits(self, index: int) -> list[Split]:
        """The folds that choose k within an outer fold's training rows."""
        assert self.splitter
        seed = [self.config.seed, 1 + index]
        return self.splitter.split(self.splits[index].train, self.config.inner_folds, seed)


def plan_study(table: Table) -> Plan:
    """Decide what `table.config` leaves open, and lay out the folds."""
    config, findings = table.config, []
    width = EncodedColumns.of(table, pca_columns(table)).width()
    if isinstance(config.components, list):
        counts = _possible(config.components, width, table.rows)
        if counts != config.components:
            message = f"Counts of components above {counts[-1]} are left out: there are no more."
            findings.append(Finding("components-capped", message))
            config = config.model_copy(update={"components": counts})
    if table.target is None:
        return Plan(config, np.arange(table.rows), findings=tuple(findings))

    classes = table.schema.classes
    for name in dict.fromkeys([*config.models, *config.hyperparameters]):
        models.check(name, config, classes)
    bypass = EncodedColumns.of(table, columns).width() if (columns := bypass_columns(table)) else 0
    work = budget.Workload(config, table.rows, width, bypass, len(classes) or 1)
    size = config.sample_rows or budget.default_rows(work)
    rows = sample_rows(table, size, config.seed)
    work = replace(work, rows=len(rows))
    y = target_values(table)[rows]
    # A model that has hyperparameters was meant to run, whatever it costs.
    names = config.models or list(
        dict.fromkeys([*budget.default_models(work), *config.hyperparameters])
    )
    splitter, everything = Splitter.of(table, rows), np.arange(len(rows), dtype=np.int32)
    # Scoring the same folds again would narrow the interval without adding any evidence.
    varies = not config.time and splitter.units.max() + 1 >= 2 * config.folds
    repeats = (config.repeats or budget.default_repeats(work, names)) if varies else 1
    metric = _metric(config, names, y)
    decided = config.model_copy(
        update={
            "models": names,
            "repeats": repeats,
            "metric": metric,
            "margin": _margin(config, metric, y),
            "sample_rows": size if size < table.rows else config.sample_rows,
        }
    )
    splits = [
        split
        for repeat in range(repeats)
        for split in splitter.split(everything, config.folds, [config.seed, 0], repeat)
    ]
    findings += _row_findings(table, decided, splitter)
    findings += _decision_findings(config, decided)
    plan = Plan(
        config=decided,
        rows=rows,
        splits=tuple(splits),
        splitter=splitter,
        grids={name: work.grid(name) for name in names},
        searching=work.searching,
        seconds=repeats * work.seconds(names),
        cells=len(rows) * width,
        findings=tuple(findings),
    )
    _check_splits(plan, splitter, y)
    return plan


def fixed_components(config: Config, spectrum: Spectrum, X: np.ndarray) -> int:
    """The k that the config gives without any scores, for rows `X` with this spectrum."""
    if isinstance(config.components, list):
        return min(config.components[-1], spectrum.rank)
    if config.components == "auto":
        return for_variance(spectrum, config.variance or DEFAULT_VARIANCE)
    return choose(spectrum, config.components, X=X, seed=config.seed)


def study_components(
    plan: Plan, design: Design, spectrum: Spectrum, comparison: Comparison | None
) -> int:
    """The study's k: the recommended model's, or for PCA alone the config's choice."""
    if comparison is None:
        return fixed_components(plan.config, spectrum, design.matrix)
    return min(comparison.models[comparison.recommended[0]].components, spectrum.rank)


def _possible(counts: list[int], width: int, rows: int) -> list[int]:
    limit = min(width, rows - 1)
    if counts[0] > limit:
        reason = f"{width:,} columns after encoding" if limit == width else f"{rows:,} rows"
        raise InputError(
            f"components is {counts[0]:,}, but a table of {reason} has at most {limit:,}. "
            "Ask for fewer, or for auto."
        )
    return [k for k in counts if k <= limit]


def _metric(config: Config, names: list[str], y: np.ndarray) -> str:
    assert config.task
    if config.metric is None:
        if config.task == "regression":
            return "r2"
        return "balanced_accuracy" if np.bincount(y).max() > IMBALANCE * len(y) else "accuracy"
    if config.metric not in (fitting := metrics_for(config.task)):
        raise InputError(
            f"The metric {config.metric} is not for {config.task}. "
            f"Choose from {', '.join(fitting)}, or set task."
        )
    for name in names if config.metric == "log_loss" else []:
        if not hasattr(models.build(name, config), "predict_proba"):
            raise InputError(
                f"{name} gives no probabilities, which log_loss needs. "
                "Leave it out, or choose another metric, such as roc_auc."
            )
    return config.metric


def _margin(config: Config, metric: str, y: np.ndarray) -> float:
    """The default margin suits scores near 1, so errors in the target's units scale it."""
    if config.margin is not None:
        return config.margin
    return float(f"{MARGIN * y.std():.3g}") if metric in ("rmse", "mae") else MARGIN


def _check_splits(plan: Plan, splitter: Splitter, y: np.ndarray) -> None:
    config, splits = plan.config, plan.splits
    if len(splits) < config.folds * (config.repeats or 1) or len(y) < 2 * config.folds:
        raise InputError(
            f"{config.folds} folds need more than {_material(config, splitter)}. "
            "Lower folds, or bring more rows."
        )
    if plan.searching and not all(map(plan.inner_splits, range(len(splits)))):
        raise InputError(
            f"Choosing k within each fold needs more than {_material(config, splitter)}. "
            "Fix k with components or variance, or bring more rows."
        )
    varied = sum(np.ptp(y[split.test]) > 0 for split in splits if split.repeat == 0)
    if plan.metric in ("r2", "roc_auc") and varied < 2:
        other = "rmse" if plan.metric == "r2" else "accuracy"
        raise InputError(
            f"{METRICS[plan.metric].title} is undefined here, as the target is constant within "
            f"nearly every fold. Lower folds, or set the metric to {other}."
        )


def _material(config: Config, splitter: Splitter) -> str:
    """What there is to split, in words."""
    units = int(splitter.units.max()) + 1
    parts = [f"{units} groups in {config.group!r}"] if config.group else []
    if splitter.times is not None:
        parts.append(f"{len(np.unique(splitter.times))} distinct times in {config.time!r}")
    rows = f"this table's {len(splitter.units):,} rows"
    if parts:
        return f"{rows} with {' and '.join(parts)}"
    return f"{rows}, of which {units} are distinct" if splitter.duplicates else rows


def _row_findings(table: Table, config: Config, splitter: Splitter) -> Iterator[Finding]:
    if (rows := len(splitter.units)) < table.rows:
        yield Finding(
            "sampled-rows",
            f"Models are compared and fitted on a seeded sample of {rows:,} of the "
            f"{table.total_rows:,} rows. Set sample_rows to use more.",
        )
    if splitter.duplicates:
        handled = "Identical rows share a fold, so that no model is tested on a row it has seen."
        if not splitter.twins_together:
            handled = f"They are split by {config.time or config.group!r} like all others."
        message = f"{splitter.duplicates:,} of {rows:,} rows repeat another row's features."
        yield Finding("duplicate-rows", f"{message} {handled}")
    if classes := table.schema.classes:
        counts = np.bincount(splitter.strata, minlength=len(classes))
        if small := np.flatnonzero(counts < config.folds).tolist():
            listed = ", ".join(f"{classes[code]!r} has {counts[code]}" for code in small[:5])
            yield Finding(
                "small-classes",
                f"Some classes have fewer rows than the {config.folds} folds: {listed}"
                f"{', ...' if len(small) > 5 else ''}. They are kept, but their own scores mean "
                "little. Merge them, or bring more rows.",
                (str(table.schema.target),),
                attention=True,
            )


def _decision_findings(given: Config, decided: Config) -> Iterator[Finding]:
    if given.metric is None and decided.metric == "balanced_accuracy":
        yield Finding(
            "imbalanced-classes",
            f"One class holds over {IMBALANCE:.0%} of the rows, so balanced accuracy decides: "
            "plain accuracy would reward always naming that class.",
        )
    if given.margin is None and decided.margin != MARGIN:
        yield Finding(
            "scaled-margin",
            f"The margin is {decided.margin:g}: {MARGIN:.0%} of the target's standard "
            f"deviation, as {decided.metric} is in the target's units. Set margin to change it.",
        )
    if given.repeats and given.repeats != decided.repeats:
        reason = "in time order" if given.time else "of so few groups or distinct rows"
        yield Finding("single-repeat", f"Folds {reason} would only recur, so they run once.")
