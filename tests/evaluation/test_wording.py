import numpy as np
from evaluation.studies import make_table, planned, signal

from eigenflow.evaluation.phrases import listed
from eigenflow.evaluation.wording import splitting


def test_lists_read_as_english():
    assert [listed("a"), listed("ab"), listed("abc")] == ["a", "a and b", "a, b and c"]


def test_the_folds_in_words():
    plan = planned(make_table(*signal(), groups=np.arange(120) // 6, components=2))
    assert splitting(plan) == (
        "5 folds x 3 repeats, rows of one subject together, hyperparameters chosen on 3 inner folds"
    )
