"""Does PCA help my model on my table, with how many components, and can I ship the answer?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigenflow.api import compare, predict, run, run_matrix, score, transform
    from eigenflow.config import Config
    from eigenflow.errors import InputError
    from eigenflow.pca.estimator import PCA
    from eigenflow.study.result import Result

__version__ = "0.1.0"
__all__ = [
    "PCA",
    "Config",
    "InputError",
    "Result",
    "compare",
    "predict",
    "run",
    "run_matrix",
    "score",
    "transform",
]

_MODULES = {
    "PCA": "pca.estimator",
    "Config": "config",
    "InputError": "errors",
    "Result": "study.result",
    "compare": "api",
    "predict": "api",
    "run": "api",
    "run_matrix": "api",
    "score": "api",
    "transform": "api",
}


def __getattr__(name: str) -> Any:
    """Load each name on first use, so that the command line starts quickly."""
    if name not in _MODULES:
        raise AttributeError(f"module 'eigenflow' has no attribute {name!r}")
    from eigenflow.runtime.guest import as_guest

    with as_guest():
        found = globals()[name] = getattr(import_module(f"eigenflow.{_MODULES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return __all__
