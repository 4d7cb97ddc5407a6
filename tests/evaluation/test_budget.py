from dataclasses import replace

import pytest
from evaluation.studies import make_table, signal

from eigenflow.arms.families import MODELS
from eigenflow.arms.models import build_model
from eigenflow.evaluation import budget
from eigenflow.evaluation.components import Components

TABLE = make_table(*signal())
MODEL = {name: build_model(name, TABLE.config, TABLE, TABLE.preprocessing) for name in MODELS}
DEFAULTS = [MODEL[name] for name in budget.DEFAULT_MODELS]


def workload(rows, width, classes=2, counts=()):
    return budget.Workload(rows, width, 0, classes, Components(counts), 5, 0.8, 3)


def test_a_small_table_gets_every_default_model_and_every_k():
    work = workload(500, 30)
    assert budget.affordable(work, DEFAULTS) == DEFAULTS
    assert budget.default_repeats(work, DEFAULTS, named=False) == 3
    assert work.search(MODEL["linear"]).grid == tuple(range(1, 31))
    assert work.search(MODEL["forest"]).grid == (1, 2, 4, 8, 15, 30)


@pytest.mark.parametrize(
    "shape", [(50_000, 100), (50_000, 100, 26), (5_000_000, 20), (20_000, 1_000), (200, 20_000)]
)
def test_the_defaults_stay_within_the_budget(shape):
    work = workload(*shape)
    work = replace(work, rows=budget.default_rows(work, DEFAULTS[0]))
    models = budget.affordable(work, DEFAULTS)
    seconds = budget.default_repeats(work, models, False) * work.seconds(models)
    # The first model is tuned whatever that adds.
    assert seconds <= budget.STUDY_SECONDS * (1 if len(models) > 1 else 3)


def test_named_models_and_candidates_are_never_cut():
    work = workload(50_000, 100, counts=tuple(range(1, 51)))
    assert budget.default_rows(work, None) == 50_000
    assert work.search(MODEL["svm"]).grid == tuple(range(1, 51))
