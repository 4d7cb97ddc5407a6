import numpy as np
import pytest
from evaluation.studies import make_table, planned, signal

from eigenflow.evaluation.phrases import listed, number
from eigenflow.evaluation.wording import splitting


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.7421, "0.742"), (12345.6, "12,346"), (0.00003, "3e-05"), (1e-17, "0.000")],
)
def test_numbers_keep_the_digits_that_matter(value, text):
    assert number(value) == text


def test_lists_read_as_english():
    assert [listed("a"), listed("ab"), listed("abc")] == ["a", "a and b", "a, b and c"]


def test_the_folds_in_words():
    plan = planned(make_table(*signal(), groups=np.arange(120) // 6, components=2))
    assert splitting(plan) == (
        "5 folds x 3 repeats, rows of one subject together, hyperparameters chosen on 3 inner folds"
    )
