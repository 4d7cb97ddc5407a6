"""From what the stages found to a result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from eigenflow.arms.arm import Arm, ArmName
from eigenflow.arms.columns import as_rows
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.config import Config
from eigenflow.evaluation.components import Components
from eigenflow.evaluation.conclude import conclude
from eigenflow.evaluation.design import Design
from eigenflow.evaluation.plan import Plan
from eigenflow.evaluation.scoring import FoldScores
from eigenflow.findings import attention_first
from eigenflow.pca.crosscheck import CrossCheck
from eigenflow.pca.sparse import partial_finding
from eigenflow.pca.spectrum import Spectrum
from eigenflow.search.measuring import search_findings
from eigenflow.search.neighbours import Neighbours
from eigenflow.search.space import Search
from eigenflow.shipping.fitting import Pipelines
from eigenflow.streaming.intake import streamed_finding
from eigenflow.study.result import Result
from eigenflow.tables.records import Table
from eigenflow.tables.splitting import duplicate_finding


@dataclass(frozen=True)
class Prepared:
    """A study before anything is decomposed or fitted."""

    config: Config
    table: Table
    preprocessing: Preprocessing
    design: Design
    components: Components
    plan: Plan | None
    """`None` for PCA alone."""
    search: Search | None
    """`None` unless the study measures neighbours."""


def assemble(
    study: Prepared,
    spectrum: Spectrum,
    check: CrossCheck,
    folds: Sequence[FoldScores],
    neighbours: Neighbours | None,
    unfitted: dict[str, str],
) -> Result:
    """Reach the verdicts, and gather what each stage found."""
    table, plan, design = study.table, study.plan, study.design
    findings = [*streamed_finding(table, exact=not study.config.steps), *table.findings]
    findings += [*design.findings, *study.components.findings]
    findings += partial_finding(spectrum)
    arms: dict[tuple[str, ArmName], Arm] = {}
    if plan:
        comparison, models = conclude(table, plan, folds, unfitted), plan.models.values()
        findings += [*plan.findings, *comparison.findings]
        k = min(comparison.models[comparison.recommended[0]].components, spectrum.rank)
        arms = {
            (name, key): arm
            for name, m in comparison.models.items()
            for key, arm in m.shipped.items()
        }
        if all(m.preprocessing.encoder is not study.preprocessing.encoder for m in models):
            findings = [f for f in findings if f.code != "dominant-column"]  # No model sees that.
        if not comparison.worth_shipping:  # Classes that were taken for numbers end here.
            findings = [
                replace(f, attention=True) if f.code == "task-inferred" else f for f in findings
            ]
    else:
        comparison = None
        k = neighbours.components if neighbours else study.components.fixed(spectrum, design.matrix)
        findings += [*duplicate_finding(table), *search_findings(table, study.search, neighbours)]
    rows = as_rows(table, plan.rows) if plan else slice(None)
    return Result(
        config=study.config,
        table=table,
        design=design,
        spectrum=spectrum,
        components=min(k, spectrum.rank),  # Uncentred rows may span one dimension more.
        cross_check=check,
        plan=plan,
        comparison=comparison,
        findings=attention_first(findings),
        pipelines=Pipelines(table, study.preprocessing, spectrum, k, rows, arms, study.search),
        neighbours=neighbours,
    )
