"""The manual PCA as a scikit-learn transformer."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from eigenflow.errors import InputError
from eigenflow.pca.decompose import decompose
from eigenflow.pca.rules import for_variance

_FLOATS = [np.float64, np.float32]


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Principal component analysis by an exact eigendecomposition.

    Parameters
    ----------
    n_components : int, optional
        How many components to keep. Fewer are kept if the numerical rank is lower.
    variance : float, optional
        Keep the fewest components that hold this share of the variance. With neither this nor
        `n_components`, all are kept.
    scale : bool
        Divide each column by its standard deviation first, as `StandardScaler` does.

    Attributes
    ----------
    components_ : array of shape (k, p)
    explained_variance_, explained_variance_ratio_, singular_values_ : arrays of shape (k,)
    mean_, scale_ : arrays of shape (p,)
    n_components_, n_samples_ : int

    Examples
    --------
    >>> PCA(variance=0.9).fit_transform([[0, 0], [3, 4], [6, 8]]).round(6)
    array([[-5.],
           [ 0.],
           [ 5.]])
    """

    def __init__(
        self, n_components: int | None = None, variance: float | None = None, scale: bool = False
    ) -> None:
        self.n_components = n_components
        self.variance = variance
        self.scale = scale

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the components of rows of shape (n, p). `y` is ignored."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Learn the components of rows of shape (n, p), and give their scores."""
        return self._project(self._fit(X))

    def transform(self, X: Any) -> np.ndarray:
        """Scores of shape (n, k) for rows of shape (n, p)."""
        check_is_fitted(self)
        return self._project(validate_data(self, X, dtype=_FLOATS, reset=False))

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Rows of shape (n, p), in the original units, from scores of shape (n, k)."""
        check_is_fitted(self)
        scores = check_array(X, dtype=_FLOATS)
        if scores.shape[1] != self.n_components_:
            raise InputError(
                f"Got scores on {scores.shape[1]} components, but this PCA keeps "
                f"{self.n_components_}. Pass what `transform` returns."
            )
        return self._spectrum.reconstruct(scores).astype(scores.dtype, copy=False)

    def _fit(self, X: Any) -> np.ndarray:
        # The decomposition notices NaN and infinity, which saves a pass over the rows.
        X = validate_data(self, X, dtype=_FLOATS, ensure_all_finite=False, ensure_min_samples=2)
        self._check_parameters(*X.shape)
        spectrum = decompose(X, self.scale, self.n_components)
        if self.variance is not None:
            spectrum = spectrum.first(for_variance(spectrum, self.variance))
        self._spectrum = spectrum
        self.components_ = spectrum.components
        self.explained_variance_ = spectrum.eigenvalues
        self.explained_variance_ratio_ = spectrum.explained_variance_ratio
        self.singular_values_ = np.sqrt(spectrum.eigenvalues * (spectrum.rows - 1))
        self.mean_, self.scale_ = spectrum.mean, spectrum.scale
        self.n_samples_ = spectrum.rows
        self.n_components_ = self._n_features_out = spectrum.rank
        return X

    def _project(self, X: np.ndarray) -> np.ndarray:
        return self._spectrum.project(X).astype(X.dtype, copy=False)

    def _check_parameters(self, n: int, p: int) -> None:
        k, share = self.n_components, self.variance
        if k is not None and share is not None:
            raise InputError(f"Give n_components or variance, but not both: got {k} and {share}.")
        if k is not None and (isinstance(k, bool) or not isinstance(k, Integral)):
            raise InputError(
                f"n_components must be a whole number, but got {k!r}. For a share of the "
                "variance, write for example variance=0.95."
            )
        if k is not None and not 1 <= k <= min(n, p):
            raise InputError(
                f"n_components must lie between 1 and {min(n, p)} for {n} rows of {p} "
                f"feature(s), but got {k}."
            )
        if share is not None and not (isinstance(share, Real) and 0 < share <= 1):
            raise InputError(
                f"variance must be a share above 0 and at most 1, such as 0.95, but got {share!r}."
            )
        if not isinstance(self.scale, bool | np.bool_):
            raise InputError(f"scale must be True or False, but got {self.scale!r}.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
