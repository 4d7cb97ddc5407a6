"""Comparisons made with plain scikit-learn pipelines on real tables: 5 folds x 3 repeats."""

import pytest

import eigenflow

WINE = {"source": "winequality-red.csv", "target": "quality", "threshold": 6, "components": 6}
EMPLOYEE = {"source": "Employee.csv", "target": "LeaveOrNot", "drop_first": True, "components": 7}
WDBC = {"source": "wdbc_kaggle.csv", "target": "diagnosis", "components": 10}
DIGITS = {"source": "sklearn:digits", "target": "target", "components": 30}
MEATS = {"source": "meats.csv", "target": "fat", "drop": ["water", "protein"]}


def slow(*row):
    return pytest.param(*row, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("settings", "model", "without", "with_pca", "half_width"),
    [
        (WINE, "linear", 0.742, 0.726, 0.016),
        slow(WINE, "forest", 0.762, 0.719, 0.030),
        (EMPLOYEE, "linear", 0.733, 0.710, 0.013),
        (EMPLOYEE, "tree", 0.811, 0.771, 0.034),
        slow(EMPLOYEE, "forest", 0.846, 0.826, 0.015),
        (WDBC, "linear", 0.976, 0.975, 0.012),
        (DIGITS, "naive-bayes", 0.786, 0.909, 0.038),
        slow(MEATS | {"components": 10}, "forest", 0.549, 0.862, 0.139),
        (MEATS | {"variance": 0.95}, "linear", 0.915, 0.111, 0.189),
    ],
)
def test_it_is_reproduced(request, settings, model, without, with_pca, half_width):
    settings = dict(settings)
    name = settings.pop("source")
    source = name if name.startswith("sklearn:") else request.getfixturevalue("data") / name
    result = eigenflow.compare(source, models=[model], repeats=3, tune=False, **settings)
    ours = result.to_dict()["models"][model]
    found = (ours["without_pca"], ours["with_pca"], ours["gain"])
    assert found == pytest.approx((without, with_pca, with_pca - without), abs=half_width)
