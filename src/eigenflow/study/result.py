"""A finished study."""

from copy import deepcopy
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from sklearn.pipeline import Pipeline

from eigenflow.arms.arm import ArmName, arm_title, is_rival
from eigenflow.config import Config
from eigenflow.config.objects import describe
from eigenflow.config.sections import ColumnSettings
from eigenflow.config.settings import VERSION
from eigenflow.errors import InputError, suggest
from eigenflow.evaluation import phrases
from eigenflow.evaluation.design import Design
from eigenflow.evaluation.plan import Key, Plan
from eigenflow.evaluation.records import Comparison
from eigenflow.findings import Finding
from eigenflow.pca.crosscheck import CrossCheck
from eigenflow.pca.spectrum import Spectrum
from eigenflow.pca.tables import PCATables
from eigenflow.runtime.guest import as_guest
from eigenflow.search.neighbours import Neighbours
from eigenflow.shipping.components import projection
from eigenflow.shipping.costs import Costs
from eigenflow.shipping.fitting import PCA_ALONE, Pipelines
from eigenflow.shipping.respelling import with_respelling
from eigenflow.study import display, document, overviews
from eigenflow.study.final_check import METHOD, FinalCheck, Shipped
from eigenflow.tables.records import Table

if TYPE_CHECKING:
    from eigenflow.report.plots import Plots


@dataclass(frozen=True)
class Tracked:
    """Where a study was recorded."""

    run_id: str
    flow_run_id: str
    tracking_uri: str
    url: str
    """The study's page in MLflow's UI."""
    report: Path
    model_uris: dict[str, dict[ArmName, str]]
    pca_uri: str
    """The pipeline from raw columns to components."""
    registered: str | None = None
    """The registry's URI of the recommended pipeline."""


@dataclass(frozen=True, repr=False)
class Result:
    """What `eigenflow.compare` and `eigenflow.run` return."""

    config: Config
    """What was asked for. `settings()` has what was decided."""
    table: Table
    design: Design
    spectrum: Spectrum
    components: int
    """The study's k: the recommended model's, or for PCA alone the config's choice."""
    cross_check: CrossCheck
    plan: Plan | None
    comparison: Comparison | None
    """Like `plan`, `None` for PCA alone."""
    findings: tuple[Finding, ...]
    pipelines: Pipelines
    neighbours: Neighbours | None = None
    """Without a target: the share of each row's nearest rows that survives, by k."""
    test: FinalCheck | None = None
    tracked: Tracked | None = None

    @cached_property
    def pca(self) -> PCATables:
        """Scores, loadings, contributions, cos2 and outlier statistics, as DataFrames."""
        return PCATables(self.spectrum, self.design.matrix, self.design.names, self.table.row_names)

    @property
    def plot(self) -> "Plots":
        """The report's charts as matplotlib figures, such as `result.plot.scree()`."""
        from eigenflow.report.plots import Plots

        return Plots(self)

    def save_report(self, path: str | Path) -> Path:
        """Write the study as one HTML page that needs no network, and return its path."""
        from eigenflow.report.page import render

        file, page = Path(path).expanduser(), render(self).html
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(page, encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write the report to {file}: {error.strerror}.") from None
        return file

    @property
    def engine_disagreement(self) -> float:
        """How far the manual PCA is from scikit-learn's, relative to the largest eigenvalue."""
        return self.cross_check.disagreement

    @property
    def headline(self) -> str:
        if self.comparison:
            return self.comparison.headline
        if self.neighbours:
            return self.neighbours.headline
        k, share = self.components, self.spectrum.cumulative_variance[self.components - 1]
        if self.spectrum.is_partial:
            return f"The first {k} components hold {share:.1%} of the variance."
        return f"{k} of {self.spectrum.rank} components hold {share:.1%} of the variance."

    @property
    def tuning(self) -> str:
        """What was chosen for the recommended pipeline besides k, as a sentence; or nothing."""
        if not self.comparison:
            return ""
        name, arm = self.comparison.recommended
        chosen = phrases.settings(describe(self.comparison.models[name].chosen[arm]))
        return chosen and f"Chosen for {name} {arm_title(arm)}: {chosen}."

    @property
    def costs(self) -> dict[ArmName, Costs]:
        """To compress: those of the recommended model without a reducer, and with the one."""
        if not self.comparison or self.config.goal != "compress":
            return {}
        found = self.comparison.compression
        arms = ("without_pca", found.arm) if found.shown else ("without_pca",)
        return {arm: self.pipelines.costs(found.model, arm) for arm in arms}

    @property
    def transforming_arm(self) -> Key | None:
        """The recommended pipeline, if `transform` is to use its reducer and not the study's PCA.

        Compressed rows must suit the model, whose PCA may rest on a sample or on its own encoding.
        A rival that has joined a study of the score unasked does not change what `transform` gives.
        """
        if not self.comparison or (key := self.comparison.recommended)[1] == "without_pca":
            return None
        is_asked = self.config.reducers and is_rival(key[1])
        return key if is_asked or self.config.goal == "compress" else None

    def transformer(self) -> Pipeline:
        """From the gate's features to the columns that `transform` gives."""
        key, schema = self.transforming_arm, self.table.schema
        return projection(self.pipelines.get(*key), schema) if key else self.pipelines.pca

    @as_guest()
    def pipeline(self, model: str | None = None, arm: str | None = None) -> Pipeline:
        """A fitted scikit-learn pipeline on raw columns: by default the recommended one.

        `arm` is `without_pca`, `with_pca` or a rival's, such as `with_pls`. Without it, the model
        has a reducer only if that serves the goal; without `model`, the arm's best model is taken.
        The arm `pca` stops at the components, and is all that a study without a target has. The
        pipeline is a copy, and yours to change.
        """
        if arm == PCA_ALONE or (model, arm, self.comparison) == (None, None, None):
            fitted = self.pipelines.pca
        elif self.comparison:
            fitted = self.pipelines.get(*_chosen(self.comparison, model, arm))
        else:
            raise InputError("This study is PCA alone, and has no models. Give it a target.")
        return with_respelling(deepcopy(fitted), self.table)

    def settings(self) -> dict[str, Any]:
        """The config as plain data, with every default decided: running it gives this study."""
        return self._decided().to_dict()

    def _decided(self) -> Config:
        roles = {
            k: v for k, v in asdict(self.table.roles).items() if k in ColumnSettings.model_fields
        }
        decided = roles | {"name": self.table.name, "task": self.table.schema.task}
        if plan := self.plan:
            decided |= {
                "models": self.config.models or list(plan.models),
                # A rival that joined unasked would join again. Named, it would change `transform`.
                "reducers": self.config.reducers or ([] if len(plan.reducers) > 1 else ["pca"]),
                "metric": self.config.metric or plan.metric.name,
                "margin": plan.margin,
                "positive": None
                if plan.positive is None
                else str(self.table.schema.classes[plan.positive]),
                "repeats": plan.repeats,
                "sample_rows": plan.sample_size,
                "components": list(plan.components.counts) or self.config.components,
            }
        if found := self.neighbours:
            schema = self.table.schema
            if not schema.vectors or len(schema.inputs) == 1:  # Else it would leave out the others.
                decided["distance"] = found.distance
            if found.wanted and not self.config.share:  # So that a rerun may set either.
                decided["margin"] = round(1 - found.wanted, 12)
        return self.config.model_copy(update=decided | {"version": VERSION})

    def shipped(self, everything: bool) -> Shipped:
        """The recommended model's pipelines, or every model's, ready for a final check."""
        assert self.comparison
        best = self.comparison.recommended
        keys = [key for key in self.pipelines.arms if everything or key[0] == best[0]]
        decided = self._decided()
        method = Config().model_copy(update={key: getattr(decided, key) for key in METHOD})
        fitted = {key: self.pipelines.get(*key) for key in keys}
        return Shipped(fitted, best, self.table.schema, method, self.pipelines.training_rows)

    def to_frame(self) -> pd.DataFrame:
        """One row per model, with the entries of `to_dict()["models"]`."""
        return pd.DataFrame.from_dict(document.of_models(self), orient="index").rename_axis("model")

    def overview(self) -> pd.DataFrame:
        """The small table of a comparison, as text."""
        if not self.comparison:
            raise InputError("This study is PCA alone, and has no models. Give it a target.")
        return overviews.of_pca(self.comparison)

    def tables(self) -> list[pd.DataFrame]:
        """`overview`, then any rivals, then to compress the costs. Or else the neighbours."""
        if not self.comparison:
            return [self.neighbours.overview()] if self.neighbours else []
        more = overviews.of_rivals(self.comparison), overviews.of_costs(self.costs)
        return [self.overview(), *(table for table in more if len(table))]

    def to_dict(self) -> dict[str, Any]:
        """The document that `eigenflow run --json` prints."""
        return document.of_result(self)

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)


def _chosen(comparison: Comparison, model: str | None, arm: Any) -> Key:
    models, metric = comparison.models, comparison.metric
    if model is None and arm is None:
        return comparison.recommended
    if model is not None and model not in models:
        why = comparison.failed.get(model) or suggest(str(model), models)
        raise InputError(f"This study has no fitted model {model!r}. {why}")
    if arm is None:
        return str(model), models[str(model)].better_arm
    among = models if model is None else {model: models[model]}
    if not (having := [name for name in among if arm in among[name].shipped]):
        known = dict.fromkeys([*(key for one in among.values() for key in one.shipped), PCA_ALONE])
        raise InputError(f"There is no arm {arm!r}. {suggest(str(arm), known)}")
    return max(having, key=lambda m: metric.sign * models[m].arms[arm].scores[metric.name]), arm
