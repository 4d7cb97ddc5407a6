import json
from functools import partial

import numpy as np
import pytest
import yaml
from lightgbm import LGBMClassifier
from own_parts import Winsorizer, cost, income_kept
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, RepeatedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from xgboost import XGBRegressor

from eigenflow.config import Config
from eigenflow.config.objects import describe, restore
from eigenflow.errors import InputError


@pytest.mark.parametrize(
    "given",
    [
        LGBMClassifier(class_weight={0: 1, 1: 3}, max_bin=15),
        XGBRegressor(max_depth=2),
        make_pipeline(Winsorizer(np.float64(0.2)), FunctionTransformer(np.log1p), Ridge(np.inf)),
        make_column_transformer((OneHotEncoder(dtype=np.int8), slice(2)), ("drop", ["a"])),
        make_scorer(fbeta_score, beta=2, pos_label="bad"),
        make_scorer(cost, greater_is_better=False),
        income_kept,
        partial(income_kept, y=None),
        RepeatedKFold(n_splits=3, n_repeats=2),
        PredefinedSplit([0, 1, -1]),
        LeaveOneOut(),
    ],
    ids=lambda given: type(given).__name__,
)
def test_an_object_survives_json_and_yaml(given):
    data = yaml.safe_load(yaml.safe_dump(json.loads(json.dumps(describe(given), allow_nan=False))))
    assert repr(restore(data)) == repr(given).replace("np.float64(0.2)", "0.2")


def test_a_column_selector_survives():
    assert restore(describe(make_column_selector("^x"))).pattern == "^x"


def test_a_config_with_objects_reads_back_and_imports_nothing():
    config = Config(models=[Ridge(2), Ridge(3), "Naive Bayes", "absent.Model"], steps=Winsorizer())
    again = Config.parse(config.to_dict())
    assert list(again.models) == ["Ridge", "Ridge-2", "naive-bayes", "absent.Model"]
    assert again.to_dict() == config.to_dict()
    paths = ["absent.Model", "own_parts.Winsorizer", "sklearn.linear_model.Ridge"]
    assert again.import_paths() == config.import_paths() == paths


def test_what_could_not_be_stored_is_asked_for_again():
    with pytest.raises(InputError, match="<lambda>, which could not be stored"):
        restore(Config(metric=lambda estimator, X, y: 0).to_dict()["metric"])
