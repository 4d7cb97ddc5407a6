"""A user's pipeline is scored as it would be by hand, on the table that it was written for."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import eigenflow
from eigenflow.errors import InputError

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(90, 4)), columns=list("abcd"))
X.insert(0, "constant", 1.0)
X["kind"], X["count"] = pd.Categorical(rng.choice(list("xyz"), 90)), rng.integers(0, 9, 90)
Y = X["a"] + 2 * X["d"] + 3 * X["kind"].cat.codes + rng.normal(size=90)
OPTIONS = {"cv": KFold(3), "components": 1, "scaler": "none", "workers": 1}


def own(*transformers):
    return make_pipeline(make_column_transformer(*transformers), Ridge())


def assert_as_by_hand(model, rows):
    result = eigenflow.compare(rows, Y, models=model, **OPTIONS)
    by_hand = cross_val_score(model, rows, Y, cv=KFold(3)).mean()
    assert result.to_frame()["without_pca"].item() == pytest.approx(by_hand)
    shipped = result.pipeline(arm="without_pca").predict(rows)
    assert shipped == pytest.approx(model.fit(rows, Y).predict(rows))


@pytest.mark.parametrize("columns", [[1, 2, 3], slice(0, 4), [-3], [False, True] + [False] * 5])
def test_positions_count_the_columns_that_were_left_out(columns):
    assert_as_by_hand(own((StandardScaler(), columns)), X)


@pytest.mark.parametrize("dtype", ["category", "object", "str"])
def test_text_has_the_dtype_that_a_selector_asks_for(dtype):
    texts = (OneHotEncoder(), make_column_selector(dtype_include=dtype))
    others = (StandardScaler(), make_column_selector(dtype_exclude=dtype))
    assert_as_by_hand(own(texts, others), X.astype({"kind": dtype}))


def test_a_pipelines_imputer_sees_the_missing_values():
    model = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), Ridge())
    assert_as_by_hand(model, X[["a", "d"]].assign(a=X["a"].mask(Y > 4)))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (own(("passthrough", make_column_selector(dtype_include="int64"))), {}, "selects no col"),
        (own(("passthrough", [1])), {"group": "kind"}, "may or may not count 'kind'"),
        (own(("passthrough", [9])), {}, "does not fit this table"),
        (make_pipeline(FunctionTransformer(np.log), Ridge()), {}, "raw values as steps"),
    ],
)
def test_what_cannot_be_followed_is_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        eigenflow.compare(X, Y, models=model, components=1, workers=1, **options)
