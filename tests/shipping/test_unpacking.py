import sys
from importlib import import_module

import numpy as np
import pytest
import sklearn
from lightgbm import LGBMClassifier
from mlflow.models import Model
from rows import as_studied
from scipy.signal import savgol_filter
from sklearn import ensemble, feature_selection, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import Birch
from sklearn.compose import make_column_transformer
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from eigenflow.errors import EigenflowError, InputError
from eigenflow.shipping import packaging, unpacking
from eigenflow.shipping.skops_file import SkopsFile, attributes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

OWN_MODULE = """
from pickle import loads
from sklearn.linear_model import LogisticRegression

class Mine(LogisticRegression):
    pass
"""


@pytest.fixture
def ship(study, tmp_path):
    """Fit these parts on three columns, and save them. Gives the folder and the predictions."""

    def ship(*parts):
        numbers = make_column_transformer(("passthrough", ["income", "visits", "tier"]))
        features = as_studied(study.table)
        pipeline = make_pipeline(numbers, *parts).fit(features, study.table.target.to_numpy())
        packaging.save(pipeline, study.table, Model(), folder := tmp_path / "model")
        return folder, pipeline.predict(features).tolist()

    return ship


@pytest.fixture
def folder(ship):
    return ship(FunctionTransformer(np.log1p), DecisionTreeClassifier())[0]


@pytest.fixture
def predicted(study):
    def predicted(folder, *trust):
        return unpacking.read(folder, trust).pipeline.predict(as_studied(study.table)).tolist()

    return predicted


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    (tmp_path / "my_parts.py").write_text(OWN_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    yield import_module("my_parts")
    sys.modules.pop("my_parts", None)


def rename(folder, old, path):
    file = SkopsFile(folder / "model.skops")
    for node in file.nodes():
        if node["__class__"] == old:
            node["__module__"], _, node["__class__"] = path.rpartition(".")
    (folder / "model.skops").write_bytes(file.to_bytes())


@pytest.mark.parametrize(
    "parts",
    [
        [
            make_union(FunctionTransformer(np.negative), preprocessing.PowerTransformer()),
            FunctionTransformer(np.split, kw_args={"indices_or_sections": 2, "axis": 1}),
            FunctionTransformer(np.diff, kw_args={"axis": 0}),
            FunctionTransformer(np.squeeze, kw_args={"axis": 0}),
            FunctionTransformer(np.clip, kw_args={"a_min": 0, "a_max": None}),
            FunctionTransformer(np.dot, kw_args={"b": np.eye(3)}),
            FunctionTransformer(preprocessing.scale, kw_args={"axis": 1}),
            FunctionTransformer(savgol_filter, kw_args={"window_length": 3, "polyorder": 1}),
            make_column_transformer((preprocessing.QuantileTransformer(n_quantiles=9), slice(2))),
            FixedThresholdClassifier(
                ensemble.VotingClassifier([("a", MLPClassifier())], voting="soft")
            ),
        ],
        [preprocessing.SplineTransformer(), CalibratedClassifierCV(cv=2)],
        [feature_selection.SelectKBest(k=2), GaussianProcessClassifier(optimizer=None)],
        [
            GridSearchCV(
                ensemble.GradientBoostingClassifier(), {"n_estimators": [2]}, scoring="f1_macro"
            )
        ],
        [TunedThresholdClassifierCV(LogisticRegression(), cv=2)],
    ],
)
def test_stock_parts_need_no_trust(ship, predicted, parts):
    folder, expected = ship(*parts)
    assert predicted(folder) == expected


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("lightgbm", LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1)),
        ("xgboost", ensemble.VotingClassifier([("x", XGBClassifier(n_estimators=3, n_jobs=1))])),
    ],
)
def test_trust_in_one_package_is_needed_and_enough(ship, predicted, name, model):
    folder, expected = ship(model)
    with pytest.raises(InputError, match=f"pass --trust {name} "):
        predicted(folder, "another")
    assert predicted(folder, name) == expected
    (pin,) = [line for line in (folder / "requirements.txt").read_text().split() if name in line]
    assert pin.endswith(f"=={import_module(name).__version__}")


def test_a_users_module_is_neither_copied_nor_imported_unasked(ship, predicted, own_module, caplog):
    folder, expected = ship(own_module.Mine())
    assert "my_parts is in no installed package" in caplog.text
    assert [path.name for path in folder.rglob("*.py")] == ["served_classifier.py"]
    del sys.modules["my_parts"]
    with pytest.raises(InputError, match=r"uses my_parts\.Mine.*--trust my_parts"):
        predicted(folder)
    assert "my_parts" not in sys.modules
    assert predicted(folder, "my_parts") == expected
    rename(folder, "Mine", "gone.Mine")
    with pytest.raises(InputError, match="no module 'gone'"):
        predicted(folder, "gone")


@pytest.mark.parametrize(
    "path", ["os.getcwd", "operator.methodcaller", "sklearn.tree._tree.issparse", "numpy.f2py.main"]
)
def test_what_is_not_stock_is_refused(folder, predicted, path):
    rename(folder, "log1p", path)
    before = set(sys.modules)
    with pytest.raises(InputError, match=f"uses {path}. Nothing was imported"):
        predicted(folder)
    assert set(sys.modules) == before


@pytest.mark.parametrize("path", ["pickle.loads", "numpy.load", "my_parts.loads"])
def test_trust_unpickles_nothing(folder, predicted, own_module, path):
    rename(folder, "log1p", path)
    with pytest.raises(InputError, match="unpickles nothing"):
        predicted(folder, "pickle", "_pickle", "numpy", "my_parts")


def test_a_functions_private_path_may_move(ship, predicted):
    folder, expected = ship(FunctionTransformer(np.log1p), DecisionTreeClassifier())
    rename(folder, "log1p", "numpy._elsewhere.umath.log1p")
    assert predicted(folder) == expected


def test_a_part_that_cannot_be_stored_once_fitted_is_named(ship):
    with pytest.raises(EigenflowError, match=r"cannot be stored.*Birch.*eigenflow\.compare"):
        ship(Birch(), DecisionTreeClassifier())


def test_what_cannot_be_migrated_is_explained(folder, predicted):
    file = SkopsFile(folder / "model.skops")
    (tree,) = [node for node in file.nodes() if node["__class__"] == "DecisionTreeClassifier"]
    attributes(tree)["outputs"] = attributes(tree).pop("n_outputs_")
    (folder / "model.skops").write_bytes(file.to_bytes())
    card = (folder / "MLmodel").read_text()
    (folder / "MLmodel").write_text(card.replace(f": {sklearn.__version__}", ": 1.8.0"))
    with pytest.raises(InputError, match=r"stored with scikit-learn 1\.8\.0.*eigenflow rerun"):
        predicted(folder)


def test_a_file_that_is_no_skops_file_is_refused(folder):
    (folder / "model.skops").write_bytes(b"\x80\x04N.")
    with pytest.raises(InputError, match="missing or damaged"):
        unpacking.read(folder)


@pytest.mark.parametrize(
    ("card", "message"),
    [("flavors: {}", "did not log this model"), ("metadata: {eigenflow: {format: 3}}", "Upgrade")],
)
def test_another_tools_model_or_a_newer_one_is_refused(folder, card, message):
    (folder / "MLmodel").write_text(card)
    with pytest.raises(InputError, match=message):
        unpacking.read(folder)
