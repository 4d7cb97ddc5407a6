"""What turns many columns into k. To add a reducer, give it an entry in `REDUCERS`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, KernelPCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from eigenflow.arms.estimators import innermost, parameter, prepared_copy, takes_sparse
from eigenflow.arms.pls import PLS, PLSDA
from eigenflow.config import Scaler, objects
from eigenflow.errors import InputError, suggest
from eigenflow.pca.sparse import stock_pca

OWN = "reducer"
"""The kind of a transformer of the user's."""
EXACT_KERNEL_ROWS, LANDMARKS = 2_000, 1_000
"""Past so many rows, whose time grows with their cube, a kernel is taken to so many of them."""
_COUNTS = ("n_components", "k", "n_features_to_select", "n_clusters")


@dataclass(frozen=True)
class Inputs:
    """What a reducer will be fitted on."""

    X: Any
    scaler: Scaler
    classification: bool
    seed: int = 0


@dataclass(frozen=True)
class Reducer:
    kind: str
    """Names its step in a pipeline, also in stored ones."""
    title: str
    make: Callable[[int, Inputs], Any] = field(compare=False)
    """The unfitted transformer for k outputs."""
    prefix: str = "C"
    """Of its outputs' names."""
    nested: bool = True
    """Whether its first k outputs do not depend on k, so that one fit serves every k."""
    sized: bool = True
    """Whether k is ours to set."""
    most: int | None = None
    """The largest k that is tried unasked."""
    limit: Literal["rank", "columns", "rows"] = "rank"
    """What k cannot exceed."""
    takes_sparse: bool = True
    holds_rows: bool = False
    wants_centre: bool = False

    def largest(self, shape: tuple[int, ...], rank: int) -> int:
        return {"rank": rank, "columns": shape[1], "rows": shape[0] - 1}[self.limit]

    def steps(self, k: int, inputs: Inputs) -> list[tuple[str, Any]]:
        # scikit-learn's PCA multiplies before it centres, which loses digits on large offsets.
        centring = self.wants_centre and inputs.scaler != "standard" and not issparse(inputs.X)
        centre = [("centre", StandardScaler(with_std=False))] if centring else []
        return [*centre, (self.kind, self.make(k, inputs))]


def _pca(k: int, inputs: Inputs) -> PCA:
    rows, width = inputs.X.shape
    if issparse(inputs.X):
        return stock_pca(k, (rows, width))
    # Its default for mid-sized tables is a randomised approximation; these two are exact.
    is_tall = inputs.scaler == "standard" and rows >= 2 * width
    return PCA(k, svd_solver="covariance_eigh" if is_tall else "full")


def _whitened(k: int, inputs: Inputs) -> PCA:
    return _pca(k, inputs).set_params(whiten=True)


def _pls(k: int, inputs: Inputs) -> Any:
    # With several classes, the default tolerance leaves three digits.
    return (PLSDA if inputs.classification else PLS)(k, scale=False, tol=1e-14, max_iter=5000)


def _select(k: int, inputs: Inputs) -> Any:
    from sklearn.feature_selection import SelectKBest, f_classif, f_regression

    return SelectKBest(f_classif if inputs.classification else f_regression, k=k)


def _kernel_pca(k: int, inputs: Inputs) -> Any:
    """The RBF kernel is as wide as the rows are spread, as by `gamma="scale"` in an SVM."""
    from sklearn.kernel_approximation import Nystroem

    variance = float(inputs.X.var(axis=0).sum()) or 1.0
    if len(inputs.X) <= EXACT_KERNEL_ROWS:
        steps = [KernelPCA(k, kernel="rbf", gamma=1 / variance, eigen_solver="dense")]
    else:
        kernel = Nystroem(gamma=1 / variance, n_components=max(k, LANDMARKS))
        steps = [kernel.set_params(random_state=inputs.seed), PCA(k, svd_solver="covariance_eigh")]
    return make_pipeline(*steps, _times((variance / 2) ** 0.5))


def _random(k: int, inputs: Inputs) -> Any:
    from sklearn.random_projection import GaussianRandomProjection

    projection = GaussianRandomProjection(k, random_state=inputs.seed)
    return make_pipeline(projection, _times((k / inputs.X.shape[1]) ** 0.5))


def _times(factor: float) -> FunctionTransformer:
    """Brings outputs to the size of PCA's, so that the same penalties suit them."""
    return FunctionTransformer(np.dot, kw_args={"b": factor})


REDUCERS: dict[str, Reducer] = {
    reducer.kind: reducer
    for reducer in (
        Reducer("pca", "PCA", _pca, "PC", wants_centre=True),
        Reducer("whitened", "whitened PCA", _whitened, "PC", wants_centre=True),
        Reducer("pls", "PLS", _pls, "PLS", most=50, takes_sparse=False),
        Reducer("select", "column selection", _select, limit="columns"),
        Reducer(
            "kernel-pca",
            "kernel PCA",
            _kernel_pca,
            "KPC",
            most=LANDMARKS // 2,
            limit="rows",
            takes_sparse=False,
            holds_rows=True,
        ),
        Reducer("random", "random projection", _random, "RP", limit="columns", wants_centre=True),
    )
}


def check_name(name: str, given: Any) -> None:
    if objects.is_name(given) and given not in REDUCERS:
        hint = suggest(given, REDUCERS)
        raise InputError(f"reducers: {given!r} is no reducer or import path. {hint}")
    if name in REDUCERS and not (isinstance(given, str) and given == name):
        raise InputError(f"reducers: {name!r} names a built-in reducer. Call yours otherwise.")


def build_reducer(name: str, given: Any, seed: int, sparse: bool) -> Reducer:
    """The one behind a name, an import path or an object."""
    check_name(name, given)
    if objects.is_name(given):
        reducer = REDUCERS[given] if name == given else replace(REDUCERS[given], title=name)
    else:
        reducer = _own(name, objects.instance(given), seed)
    if sparse and not reducer.takes_sparse:
        able = [key for key, known in REDUCERS.items() if known.takes_sparse]
        raise InputError(f"{name} cannot take a sparse matrix. Choose from {', '.join(able)}.")
    return reducer


def _own(name: str, given: Any, seed: int) -> Reducer:
    """Its count of outputs is k, unless the user has set that."""
    transformer = prepared_copy(given, "transform", seed, "reducers")
    chosen = objects.arguments(innermost(given)) or {}
    count = next((key for key in _COUNTS if parameter(transformer, key)), None)
    key = parameter(transformer, count) if count and count not in chosen else None
    return Reducer(
        OWN,
        name,
        partial(_configured, transformer, key),
        nested=False,
        sized=key is not None,
        takes_sparse=takes_sparse(transformer),
        holds_rows=_holds_rows(transformer),
    )


def _holds_rows(transformer: Any) -> bool:
    """A kernel or neighbours need the old rows to place new ones. CCA and its kin keep scores."""
    params = transformer.get_params()
    by_rows = {"kernel", "n_neighbors", "perplexity"} & {key.rpartition("__")[2] for key in params}
    parts = (
        params.values() if type(transformer) is PLSRegression else [transformer, *params.values()]
    )
    return bool(by_rows) or any("cross_decomposition" in type(part).__module__ for part in parts)


def _configured(transformer: Any, key: str | None, k: int, inputs: Inputs) -> Any:
    if type(transformer) is PLSRegression:  # As it is, it takes no labels and fits no pipeline.
        transformer = (PLSDA if inputs.classification else PLS)(**transformer.get_params())
    return clone(transformer).set_params(**{key: k} if key else {})
