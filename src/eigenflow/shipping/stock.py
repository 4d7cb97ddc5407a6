"""What a stored model may hold without the user's trust.

These add to skops' own list, which has scikit-learn's estimators. Whole packages would be too
much: NumPy, for one, has functions that unpickle and that run source code.
"""

import sys
from importlib import import_module

import numpy as np

FUNCTIONS = {
    *(f"numpy.{name}" for name, found in vars(np).items() if isinstance(found, np.ufunc)),
    *(f"numpy.{name}" for name in ("asarray", "clip", "diff", "dot", "split", "squeeze")),
    "numpy.reshape",
    *(f"numpy.{name}" for name in ("max", "mean", "median", "min", "nan_to_num", "sum")),
    *(f"sklearn.preprocessing.{name}" for name in ("minmax_scale", "normalize", "scale")),
    "scipy.signal.savgol_filter",
}
"""By their public paths, as the private ones move between versions."""

_CONTAINERS = {
    *(f"builtins.{name}" for name in ("bytearray", "bytes", "complex", "dict", "frozenset")),
    *(f"builtins.{name}" for name in ("NoneType", "object", "range")),
    *(f"collections.{name}" for name in ("Counter", "OrderedDict", "defaultdict", "deque")),
    "functools.partial",
    "numpy.dtype",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
}
_CLASSES_IN = (
    "scipy.interpolate._bsplines.",
    *(f"scipy.sparse._{layout}." for layout in ("coo", "csc", "csr")),
    "sklearn._loss.",
    "sklearn.calibration.",
    "sklearn.cluster.",
    "sklearn.compose.",
    "sklearn.ensemble.",
    "sklearn.frozen.",
    "sklearn.gaussian_process.",
    "sklearn.impute.",
    "sklearn.metrics._dist_metrics.",
    "sklearn.metrics._scorer.",
    "sklearn.model_selection._search_successive_halving.",
    "sklearn.model_selection._split.",
    "sklearn.multiclass.",
    "sklearn.neighbors.",
    "sklearn.neural_network.",
    "sklearn.tree._tree.",
    "sklearn.utils._bunch.",
    "sklearn.utils._encode.",
    "sklearn.utils._metadata_requests.",
)
_FUNCTIONS_IN = (
    "sklearn.cluster._kmeans.",
    "sklearn.feature_selection._mutual_info.",
    "sklearn.feature_selection._univariate_selection.",
    "sklearn.metrics._classification.",
    "sklearn.metrics._ranking.",
    "sklearn.metrics._regression.",
    "sklearn.metrics.pairwise.",
)
_EXPERIMENTAL = (
    "sklearn.impute._iterative.",
    "sklearn.model_selection._search_successive_halving.",
)


def public(module: str) -> str:
    """
    >>> public("scipy.signal._savitzky_golay"), public("numpy._core.fromnumeric")
    ('scipy.signal', 'numpy')
    """
    return module.partition("._")[0]


def is_stock(path: str) -> bool:
    if path in FUNCTIONS or path in _CONTAINERS:
        return True
    module, _, name = path.rpartition(".")
    # skops has imported scikit-learn's other modules, to list their estimators.
    if f"{module}." in _EXPERIMENTAL:
        import_module(module)
    found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
    # A module also holds whatever it has imported from elsewhere.
    own = getattr(found, "__module__", None) == module
    return own and path.startswith(_CLASSES_IN if isinstance(found, type) else _FUNCTIONS_IN)
