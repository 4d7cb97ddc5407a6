"""The one sequence of a study. `compare` calls its stages as they are, and the flow as tasks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from eigenflow.arms.columns import raw_features
from eigenflow.arms.preprocessing import Preprocessing
from eigenflow.arms.quiet import quiet
from eigenflow.arms.reducers import OWN
from eigenflow.arms.sparse import preprocessing_for
from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.evaluation.components import Components
from eigenflow.evaluation.design import (
    Design,
    build_design,
    column_names,
    dominant_column,
    pooled_categories,
)
from eigenflow.evaluation.fast.encoding import EncodedColumns
from eigenflow.evaluation.plan import Plan, plan_study
from eigenflow.evaluation.scoring import FoldScores, score_fold
from eigenflow.evaluation.workers import Workers
from eigenflow.findings import Finding, attention_first
from eigenflow.pca.crosscheck import CrossCheck, cross_check
from eigenflow.pca.decompose import decompose, from_moments
from eigenflow.pca.sparse import blas_for, decompose_sparse
from eigenflow.pca.spectrum import Spectrum
from eigenflow.runtime.progress import counted
from eigenflow.search.measuring import measure
from eigenflow.search.neighbours import Neighbours
from eigenflow.search.space import search_for, wanted_share
from eigenflow.streaming.records import StreamedTable, exact_statistics_of
from eigenflow.study.assembly import Prepared, assemble
from eigenflow.study.held_rows import HeldRows, held_rows
from eigenflow.study.provenance import is_reusable
from eigenflow.study.result import Result
from eigenflow.tables.records import Table

LARGE_TABLE_CORES = 2
"""Unless the config sets `workers`, so that memory does not grow with the machine."""
SENT_CELLS = 10_000_000
"""Past it, our own models run on threads, as each process would hold a copy of the table."""
ONE_FOLD_CELLS = 10_000_000
"""Of a sparse matrix's components and scores, which each fold holds. Past it, they take turns."""


def prepare(table: Table, config: Config) -> Prepared:
    preprocessing = preprocessing_for(table, config)
    plan = None if table.target is None else plan_study(table, config, preprocessing)
    design = _design(table, preprocessing)
    components = plan.components if plan else Components.of(config, len(design.names), table.rows)
    search = search_for(table, config, preprocessing)
    return Prepared(config, table, preprocessing, design, components, plan, search)


def take_spectrum(study: Prepared) -> Spectrum:
    if k := study.preprocessing.sparse_k:
        with blas_for(study.design.matrix):
            spectrum = decompose_sparse(study.design.matrix, k)
        if spectrum.is_partial:  # A rule that needs more is refused before the folds start.
            study.components.fixed(spectrum, study.design.matrix)
        return spectrum
    exact = exact_statistics_of(study.table)
    return from_moments(exact.moments) if exact else decompose(study.design.matrix)


def check_spectrum(study: Prepared, spectrum: Spectrum) -> CrossCheck:
    with blas_for(study.design.matrix):
        return cross_check(study.design.matrix, spectrum, study.config.seed)


def measure_neighbours(study: Prepared, spectrum: Spectrum) -> Neighbours:
    search, given, width = study.search, study.components, len(study.design.names)
    assert search
    wanted = wanted_share(study.config)
    most = spectrum.rank if search.is_plain_pca else min(width, study.table.rows - 1)
    candidates: Sequence[int] = sorted({min(k, most) for k in given.counts})
    if not candidates and given.searching and wanted:
        candidates = range(1, most + 1)
    candidates = candidates or [given.fixed(spectrum, study.design.matrix)]
    return measure(study.table, search, width, candidates, wanted, study.config.seed)


def evaluate(study: Prepared) -> list[FoldScores]:
    """Score the outer folds on this machine's cores."""
    plan = study.plan
    assert plan
    workers, total = workers_for(study), len(plan.folds.splits)
    with workers.limited():
        folds = workers.map(lambda i: workers.call(score_fold, study.table, plan, i), total)
        return gather(folds, plan, workers.count)


def gather(folds: Iterable[FoldScores], plan: Plan, at_once: int) -> list[FoldScores]:
    total, guess = len(plan.folds.splits), plan.seconds / at_once
    return list(counted("Scoring the folds", folds, total, at_once, guess))


def workers_for(study: Prepared) -> Workers:
    assert study.plan
    cores = study.config.workers
    if (isinstance(study.table, StreamedTable) or study.table.schema.sparse) and not cores:
        # A process would load the libraries again.
        workers = Workers.here(study.plan, LARGE_TABLE_CORES)
        if k := study.preprocessing.sparse_k:
            most = 1 if k * sum(study.table.features.shape) > ONE_FOLD_CELLS else LARGE_TABLE_CORES
            return replace(workers, count=min(workers.count, most), threads=1)
        return workers
    workers = Workers.here(study.plan, cores)
    if study.table.features.size > SENT_CELLS and study.plan.is_stock:
        return workers
    return workers.with_processes(study.plan, is_reusable(study.config))


def read_test(study: Prepared) -> HeldRows:
    return held_rows(study.config, study.table.schema)


def train(result: Result) -> Result:
    """The result with all its pipelines fitted."""
    result.pipelines.fit_all()
    return result


def score_test(result: Result, held: HeldRows) -> Result:
    shipped = result.shipped(everything=True)
    try:
        test = shipped.check(held, shipped.method)
    except InputError as error:  # The study stands without it.
        failed = Finding("test-failed", f"The test table was not scored. {error}", attention=True)
        return replace(result, findings=(failed, *result.findings))
    return replace(result, test=test, findings=attention_first([*test.findings, *result.findings]))


@dataclass(frozen=True)
class Stages:
    prepare: Callable[[Table, Config], Prepared] = prepare
    read_test: Callable[[Prepared], HeldRows] = read_test
    take_spectrum: Callable[[Prepared], Spectrum] = take_spectrum
    check_spectrum: Callable[[Prepared, Spectrum], CrossCheck] = check_spectrum
    measure_neighbours: Callable[[Prepared, Spectrum], Neighbours] = measure_neighbours
    evaluate: Callable[[Prepared], list[FoldScores]] = evaluate
    conclude: Callable[..., Result] = assemble
    train: Callable[[Result], Result] = train
    score_test: Callable[[Result, HeldRows], Result] = score_test
    lazy: bool = True
    """Whether pipelines are fitted only when they are asked for."""


def examine(table: Table, config: Config, stages: Stages) -> Result:
    """From a table to the answer."""
    study = stages.prepare(table, config)
    held = stages.read_test(study) if config.test else None
    spectrum = stages.take_spectrum(study)
    check = stages.check_spectrum(study, spectrum)
    folds = stages.evaluate(study) if study.plan else []
    neighbours = stages.measure_neighbours(study, spectrum) if study.search else None
    result = stages.conclude(study, spectrum, check, folds, neighbours, {})
    if stages.lazy and not held and not _recommends_own_reducer(result):
        return result
    unfitted: dict[str, str] = {}
    # The answer is reached again without what failed, which can change the others' k.
    while failed := (result := stages.train(result)).pipelines.failed:
        unfitted = unfitted | failed
        result = stages.conclude(study, spectrum, check, folds, neighbours, unfitted)
    return stages.score_test(result, held) if held else result


def _recommends_own_reducer(result: Result) -> bool:
    """Only its final fit shows that it ships. If it does not, there is another answer."""
    arm = result.comparison and result.pipelines.arms[result.comparison.recommended]
    return bool(arm and arm.reducer and arm.reducer.kind == OWN)


def _design(table: Table, preprocessing: Preprocessing) -> Design:
    """Of a streamed table: its sample, preprocessed as all rows dictate."""
    if not (exact := exact_statistics_of(table)):
        return build_design(table, preprocessing)
    template = exact.level_template
    encoded = EncodedColumns.of(template, Preprocessing.of(template, preprocessing.settings))
    names, origins = zip(*column_names(encoded), strict=True)
    with quiet():
        matrix = exact.preprocessor.transform(raw_features(table))
    dominant = dominant_column(matrix, origins, preprocessing.scaler)
    return Design(matrix, names, origins, (*pooled_categories(encoded), *dominant))
