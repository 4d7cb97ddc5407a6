"""A finished study."""

from copy import deepcopy
from dataclasses import asdict, dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from eigenflow.arms.arm import ARMS, PAIR, ArmName
from eigenflow.config import Config
from eigenflow.config.objects import describe
from eigenflow.config.sections import ColumnSettings
from eigenflow.config.settings import VERSION
from eigenflow.errors import InputError, suggest
from eigenflow.evaluation import wording
from eigenflow.evaluation.design import Design
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.records import Comparison
from eigenflow.findings import Finding
from eigenflow.pca.crosscheck import CrossCheck
from eigenflow.pca.spectrum import Spectrum
from eigenflow.pca.tables import PCATables
from eigenflow.runtime.guest import as_guest
from eigenflow.shipping.fitting import PCA_ALONE, Pipelines
from eigenflow.shipping.respelling import with_respelling
from eigenflow.study.final_check import METHOD, FinalCheck, Shipped
from eigenflow.tables.records import Table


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
    test: FinalCheck | None = None
    tracked: Tracked | None = None

    @cached_property
    def pca(self) -> PCATables:
        """Scores, loadings, contributions, cos2 and outlier statistics, as DataFrames."""
        return PCATables(self.spectrum, self.design.matrix, self.design.names, self.table.row_names)

    @property
    def engine_disagreement(self) -> float:
        """How far the manual PCA is from scikit-learn's, relative to the largest eigenvalue."""
        return self.cross_check.disagreement

    @property
    def headline(self) -> str:
        if self.comparison:
            return self.comparison.headline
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
        chosen = wording.settings(describe(self.comparison.models[name].chosen[arm]))
        return chosen and f"Chosen for {name} {ARMS[arm].title}: {chosen}."

    def _remarks(self) -> list[str]:
        positive = self.comparison.positive if self.comparison else None
        named = "" if positive is None else f"The positive class is {positive!r}."
        return [remark for remark in (self.tuning, named) if remark]

    @as_guest()
    def pipeline(self, model: str | None = None, arm: str | None = None) -> Pipeline:
        """A fitted scikit-learn pipeline on raw columns: by default the recommended one.

        `arm` is `with_pca` or `without_pca`. Without it, the model has PCA only if that helps;
        without `model`, the arm's best model is taken. The arm `pca` stops at the components, and
        is all that a study without a target has. The pipeline is a copy, and yours to change.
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
                "metric": self.config.metric or plan.metric.name,
                "margin": plan.margin,
                "positive": None
                if plan.positive is None
                else str(self.table.schema.classes[plan.positive]),
                "repeats": plan.repeats,
                "sample_rows": plan.sample_size,
                "components": list(plan.components.counts) or self.config.components,
            }
        return self.config.model_copy(update=decided | {"version": VERSION})

    def shipped(self, everything: bool) -> Shipped:
        """The recommended model's two pipelines, or every model's, ready for a final check."""
        assert self.comparison
        best = self.comparison.recommended
        keys = [key for key in self.pipelines.arms if everything or key[0] == best[0]]
        decided = self._decided()
        method = Config().model_copy(update={key: getattr(decided, key) for key in METHOD})
        fitted = {key: self.pipelines.get(*key) for key in keys}
        return Shipped(fitted, best, self.table.schema, method, self.pipelines.training_rows)

    def to_frame(self) -> pd.DataFrame:
        """One row per model, with the entries of `to_dict()["models"]`."""
        return pd.DataFrame.from_dict(self._models(), orient="index").rename_axis("model")

    def overview(self) -> pd.DataFrame:
        """The small table of a comparison, as text."""
        frame = self.to_frame()
        return pd.DataFrame(
            {
                "without PCA": frame["without_pca"].map("{:.3f}".format),
                "with PCA": frame["with_pca"].map("{:.3f}".format),
                "k": frame["components"].map(str),
                "gain": frame["gain"].map("{:+z.3f}".format),
                "95 % interval": frame["interval"].map("{0[0]:+z.3f} to {0[1]:+z.3f}".format),
                "verdict": frame["verdict"],
            }
        )

    def to_dict(self) -> dict[str, Any]:
        """The document that `eigenflow run --json` prints."""
        document: dict[str, Any] = {
            "name": self.table.name,
            "headline": self.headline,
            "data": self.table.to_dict(),
            "pca": {
                "eigenvalues": self.spectrum.eigenvalues.tolist(),
                "explained_variance_ratio": self.spectrum.explained_variance_ratio.tolist(),
                "engine_disagreement": self.engine_disagreement,
                "components": self.components,
            },
            "metric": None,
            "models": self._models(),
            "findings": [finding.to_dict() for finding in self.findings],
        }
        if comparison := self.comparison:
            document |= {
                "metric": comparison.metric.name,
                "verdict": comparison.verdict,
                "advice": comparison.advice,
                "recommended": dict(zip(("model", "arm"), comparison.recommended, strict=True)),
                "worth_shipping": comparison.worth_shipping,
                "rows_to_settle": comparison.models[comparison.recommended[0]].rows_to_settle,
                "positive": comparison.positive,
                "baseline": comparison.baseline,
                "compared_rows": comparison.rows,
                "splitting": comparison.splitting,
                "failed": comparison.failed,
                "test": self.test and self.test.to_dict(),
            }
        if tracked := self.tracked:
            document |= {
                "run_id": tracked.run_id,
                "flow_run_id": tracked.flow_run_id,
                "tracking_uri": tracked.tracking_uri,
                "url": tracked.url,
                "report": str(tracked.report),
                "pca_uri": tracked.pca_uri,
                "registered": tracked.registered,
            }
        return document

    def _models(self) -> dict[str, dict[str, Any]]:
        if not self.comparison:
            return {}
        entries: dict[str, dict[str, Any]] = {}
        for name, model in self.comparison.models.items():
            scores = {
                arm: done.scores[self.comparison.metric.name] for arm, done in model.arms.items()
            }
            entries[name] = entry = {
                "without_pca": scores.pop("without_pca"),
                "with_pca": scores.pop("with_pca"),
                "gain": model.gain.mean,
                "interval": list(model.gain.interval),
                "components": model.components,
                "fewest_components": model.fewest_components,
                "verdict": model.gain.verdict,
                "chosen": describe(model.chosen),
            }
            if scores:
                entry["controls"] = scores
            if self.tracked:
                uris = self.tracked.model_uris[name]
                entry |= {"model_uri": uris["with_pca"], "without_pca_uri": uris["without_pca"]}
        return entries

    def __repr__(self) -> str:
        lines = [self.headline]
        if self.comparison:
            lines += [self.overview().to_string(), self.comparison.advice]
            lines += self._remarks()
        if self.test:
            lines += [self.test.headline, self.test.overview().to_string()]
        lines += [f"Check: {finding.message}" for finding in self.findings if finding.attention]
        if notes := [finding.code for finding in self.findings if not finding.attention]:
            lines.append(f"Also in .findings: {', '.join(dict.fromkeys(notes))}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        page = f"<p><strong>{escape(self.headline)}</strong></p>"
        if self.comparison:
            page += self.overview().to_html()
            page += f"<p>{escape(self.comparison.advice)}</p>"
            page += f"<p>{escape(' '.join(self._remarks()))}</p>"
        if self.test:
            page += f"<p>{escape(self.test.headline)}</p>{self.test.overview().to_html()}"
        notes = "".join(
            f"<li>{'<b>Check:</b> ' * finding.attention}{escape(finding.message)}</li>"
            for finding in self.findings
        )
        return f"{page}<ul>{notes}</ul>"


def _chosen(comparison: Comparison, model: str | None, arm: Any) -> tuple[str, ArmName]:
    models, metric = comparison.models, comparison.metric
    if arm not in (None, *PAIR):
        raise InputError(f"There is no arm {arm!r}. {suggest(str(arm), [*PAIR, PCA_ALONE])}")
    if model is None and arm is None:
        return comparison.recommended
    if model is None:
        model = max(models, key=lambda m: metric.sign * models[m].arms[arm].scores[metric.name])
    if model not in models:
        why = comparison.failed.get(model) or suggest(str(model), models)
        raise InputError(f"This study has no fitted model {model!r}. {why}")
    return model, arm or models[model].better_arm
