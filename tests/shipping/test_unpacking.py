import os

import numpy as np
import pytest
import skops.io
from mlflow.models import Model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from eigenflow.errors import InputError
from eigenflow.shipping import packaging, unpacking


@pytest.fixture
def folder(study, tmp_path):
    packaging.save(study.pipelines.pca, study.table, Model(), tmp_path)
    return tmp_path


@pytest.mark.parametrize("function", [os.getcwd, np.load])
def test_a_foreign_function_is_refused_though_the_folder_trusts_it(study, tmp_path, function):
    pipeline = make_pipeline(FunctionTransformer(function), *study.pipelines.pca)
    packaging.save(pipeline, study.table, Model(), tmp_path)
    assert function.__name__ in (tmp_path / "MLmodel").read_text()
    with pytest.raises(
        InputError, match=f"{function.__name__}. (Nothing was imported|Eigenflow unpickles nothing)"
    ):
        unpacking.read(tmp_path)


def test_a_file_that_is_no_skops_file_is_refused(folder):
    assert skops.io.get_untrusted_types(file=folder / "model.skops")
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
