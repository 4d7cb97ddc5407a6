"""Partial least squares as a step of a pipeline."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.cross_decomposition import PLSRegression


class PLS(PLSRegression):
    """scikit-learn's, which takes no class labels and whose `fit_transform` returns a pair."""

    classification = False

    def fit(self, X: Any, y: Any) -> Self:
        super().fit(X, responses(np.asarray(y), self.classification))
        # With the loadings, these would give the training rows to whoever gets the model.
        del self.x_scores_, self.y_scores_, self._x_scores, self._y_scores
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X, y).transform(X)

    def as_stock(self) -> PLSRegression:
        """Once fitted, the stock class transforms alike, and loads without Eigenflow."""
        stock = PLSRegression()
        vars(stock).update(deepcopy(vars(self)))
        return stock


class PLSDA(PLS):
    """PLS discriminant analysis: the responses are the classes' dummies."""

    classification = True


def responses(y: np.ndarray, classification: bool) -> np.ndarray:
    """Shape (n, responses). Of two classes, one dummy says all.

    >>> responses(np.array(["b", "a", "b"]), True).ravel().tolist()
    [1.0, 0.0, 1.0]
    """
    if not classification:
        return y.astype(float).reshape(-1, 1)
    classes = np.unique(y)
    return (y[:, None] == (classes[1:] if len(classes) == 2 else classes)).astype(float)
