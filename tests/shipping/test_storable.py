import threading

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

from eigenflow.errors import InputError
from eigenflow.shipping.storable import require_storable


class Holder(BaseEstimator):
    def __init__(self, held=None):
        self.held = held

    def same(self, X):
        return X


def local():
    class Inner(BaseEstimator):
        pass

    return Inner()


def circular():
    holder = Holder()
    holder.held = [holder]
    return holder


@pytest.mark.parametrize(
    ("part", "why"),
    [
        (FunctionTransformer(lambda X: X), "import .*<lambda>"),
        (local(), "import .*Inner"),
        (type("Mine", (BaseEstimator,), {"__module__": "__main__"})(), "script or notebook"),
        (Holder(threading.Lock()), "lock.*Use no lambdas"),
        (circular(), "refers to itself"),
    ],
)
def test_what_another_process_could_not_load_is_refused_with_the_way_round(part, why):
    with pytest.raises(InputError, match=rf"^mine cannot be stored: .*{why}.*eigenflow\.compare"):
        require_storable("mine", make_pipeline(part))


def test_importable_parts_pass():
    functions = [FunctionTransformer(f) for f in (np.log1p, np.clip, abs, Holder().same)]
    parts = [LGBMClassifier(), XGBClassifier(), Holder({"a": (1, None)}), *functions]
    assert [require_storable("mine", part) for part in parts] == [None] * len(parts)
