"""A finished study."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from eigenflow.config import Config
from eigenflow.evaluation.conclude import conclude
from eigenflow.evaluation.plan import Plan, study_components
from eigenflow.evaluation.records import ArmName, Comparison, Design
from eigenflow.evaluation.scoring import FoldScores
from eigenflow.findings import Finding
from eigenflow.pca.crosscheck import CrossCheck
from eigenflow.pca.spectrum import Spectrum
from eigenflow.pca.tables import PCATables
from eigenflow.tables.records import Table


@dataclass(frozen=True)
class Shipment:
    """The fitted pipelines of a study."""

    pca: Pipeline
    models: dict[str, dict[ArmName, Pipeline]]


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
    """With every default decided."""
    table: Table
    design: Design
    spectrum: Spectrum
    components: int
    """The study's k: the recommended model's, or for PCA alone the config's choice."""
    cross_check: CrossCheck
    comparison: Comparison | None
    """`None` for PCA alone."""
    findings: tuple[Finding, ...]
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
        return f"{k} of {self.spectrum.rank} components hold {share:.1%} of the variance."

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
            "name": self.config.name,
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
                "metric": comparison.metric,
                "verdict": comparison.verdict,
                "advice": comparison.advice,
                "recommended": dict(zip(("model", "arm"), comparison.recommended, strict=True)),
                "baseline": comparison.baseline,
                "compared_rows": comparison.rows,
                "splitting": comparison.splitting,
                "failed": comparison.failed,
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
            scores = {arm: done.scores[self.comparison.metric] for arm, done in model.arms.items()}
            entries[name] = entry = {
                "without_pca": scores.pop("without_pca"),
                "with_pca": scores.pop("with_pca"),
                "gain": model.gain.mean,
                "interval": list(model.gain.interval),
                "components": model.components,
                "fewest_components": model.fewest_components,
                "verdict": model.gain.verdict,
            }
            if scores:
                entry["controls"] = scores
            if self.tracked:
                uris = self.tracked.model_uris[name]
                entry |= {"model_uri": uris["with_pca"], "without_pca_uri": uris["without_pca"]}
        return entries

    def __repr__(self) -> str:
        if not self.comparison:
            return self.headline
        table = self.overview().to_string()
        return f"{self.headline}\n{table}\n{self.comparison.advice}"

    def _repr_html_(self) -> str:
        page = f"<p><strong>{escape(self.headline)}</strong></p>"
        if self.comparison:
            page += self.overview().to_html()
            page += f"<p>{escape(self.comparison.advice)}</p>"
        notes = "".join(f"<li>{escape(finding.message)}</li>" for finding in self.findings)
        return f"{page}<ul>{notes}</ul>"


def assemble(
    table: Table,
    plan: Plan,
    design: Design,
    spectrum: Spectrum,
    check: CrossCheck,
    folds: Sequence[FoldScores],
) -> Result:
    """Reach the verdicts, and gather what each step found."""
    comparison = conclude(table, plan, list(folds)) if folds else None
    restated = {finding.code for finding in plan.findings}  # The plan knows how rows were split.
    findings = tuple(finding for finding in table.findings if finding.code not in restated)
    findings += design.findings + plan.findings
    findings += comparison.findings if comparison else ()
    return Result(
        config=plan.config,
        table=table,
        design=design,
        spectrum=spectrum,
        components=study_components(plan, design, spectrum, comparison),
        cross_check=check,
        comparison=comparison,
        findings=tuple(sorted(findings, key=lambda finding: not finding.attention)),
    )
