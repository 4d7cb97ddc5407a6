from dataclasses import replace

import pytest

from eigenflow.config import Config
from eigenflow.evaluation import budget


def workload(rows, width, classes=2, **settings):
    return budget.Workload(Config(task="classification", **settings), rows, width, 0, classes)


def test_a_small_table_gets_every_default_model_and_every_k():
    work = workload(500, 30)
    models = budget.default_models(work)
    assert models == list(budget.DEFAULT_MODELS)
    assert budget.default_repeats(work, models) == 3
    assert work.grid("linear") == tuple(range(1, 31))
    assert work.grid("forest") == (1, 2, 4, 8, 15, 30)


@pytest.mark.parametrize(
    "shape", [(50_000, 100), (50_000, 100, 26), (5_000_000, 20), (20_000, 1_000), (200, 20_000)]
)
def test_the_defaults_stay_within_the_budget(shape):
    work = workload(*shape)
    work = replace(work, rows=budget.default_rows(work))
    models = budget.default_models(work)
    assert budget.default_repeats(work, models) * work.seconds(models) <= budget.STUDY_SECONDS


def test_named_models_and_candidates_are_never_cut():
    work = workload(50_000, 100, models=["svm"], components="1-50")
    assert budget.default_rows(work) == 50_000
    assert work.grid("svm") == tuple(range(1, 51))
