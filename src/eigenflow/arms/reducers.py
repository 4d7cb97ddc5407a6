"""What turns many columns into k. To add a reducer, give it an entry in `REDUCERS`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from eigenflow.config import Scaler
from eigenflow.pca.sparse import stock_pca


@dataclass(frozen=True)
class Inputs:
    """What a reducer will be fitted on."""

    rows: int
    width: int
    scaler: Scaler
    classification: bool
    sparse: bool = False


def _pca(k: int, inputs: Inputs) -> list[tuple[str, Any]]:
    if inputs.sparse:
        return [("pca", stock_pca(k, (inputs.rows, inputs.width)))]
    if inputs.scaler != "standard":
        # scikit-learn's PCA multiplies before it centres, which loses digits on large offsets.
        return [("centre", StandardScaler(with_std=False)), ("pca", PCA(k, svd_solver="full"))]
    # Its default for mid-sized tables is a randomised approximation; these two are exact.
    solver = "covariance_eigh" if inputs.rows >= 2 * inputs.width else "full"
    return [("pca", PCA(k, svd_solver=solver))]


def _select(k: int, inputs: Inputs) -> list[tuple[str, Any]]:
    from sklearn.feature_selection import SelectKBest, f_classif, f_regression

    return [("select", SelectKBest(f_classif if inputs.classification else f_regression, k=k))]


REDUCERS: dict[str, Callable[[int, Inputs], list[tuple[str, Any]]]] = {
    "pca": _pca,
    "select": _select,
}
"""Each one's unfitted pipeline steps, for k outputs."""
