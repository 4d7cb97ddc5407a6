"""The steps of a study that differ for a streamed table. Each takes any table."""

from dataclasses import replace

from sklearn import config_context
from sklearn.pipeline import Pipeline

from eigenflow.arms import preprocessing as preprocess
from eigenflow.config import Config
from eigenflow.evaluation.plan import Plan, plan_study
from eigenflow.evaluation.records import Design
from eigenflow.pca.decompose import decompose, from_moments
from eigenflow.pca.spectrum import Spectrum
from eigenflow.shipping import fitting as pipelines
from eigenflow.streaming import intake
from eigenflow.streaming.fitted import placeholder_rows, with_spectrum
from eigenflow.streaming.records import StreamedDesign, StreamedTable
from eigenflow.tables.records import Table

FOLD_CORES = 2
"""Unless the config sets `workers`, so that memory does not grow with the machine."""


def preflight(config: Config) -> None:
    """Raise at once what a study would raise later, where that is cheap to find out."""
    if table := intake.preflight(config):
        plan_study(table)


def prepare(table: Table) -> tuple[Plan, Design]:
    """The plan for the folds, and the rows as PCA sees them."""
    plan = plan_study(table)
    if not isinstance(table, StreamedTable) or table.statistics is None:
        return plan, preprocess.build_design(table)
    statistics = table.statistics
    template = preprocess.build_design(statistics.level_template)
    with config_context(transform_output="default"):
        matrix = statistics.preprocessor.transform(pipelines.raw_features(table))
    findings = [finding for finding in template.findings if finding.code == "pooled-categories"]
    findings += preprocess.dominant_column(matrix, template.origins, table.config)
    design = StreamedDesign(
        matrix, template.names, template.origins, tuple(findings), moments=statistics.moments
    )
    if table.config.workers:
        return plan, design
    # A plan that costs nothing stays on threads: each process would load the libraries again.
    modest = plan.config.model_copy(update={"workers": FOLD_CORES})
    return replace(plan, config=modest, seconds=0.0), design


def take_spectrum(design: Design) -> Spectrum:
    """Of all rows."""
    if isinstance(design, StreamedDesign):
        return from_moments(design.moments)
    return decompose(design.matrix)


def fit_pca_pipeline(table: Table, spectrum: Spectrum, k: int) -> Pipeline:
    """From raw columns to `k` components, fitted on all rows, whose spectrum is given."""
    if not isinstance(table, StreamedTable) or table.statistics is None:
        return pipelines.fit_pca_pipeline(table, k)
    rows = placeholder_rows(spectrum, k)
    pipeline = pipelines.with_pca(table, table.statistics.preprocessor, rows, k)
    return with_spectrum(pipeline, spectrum, table.statistics.moments, k)
