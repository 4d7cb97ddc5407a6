"""Parts as a user would write them, in a module of their own."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin


class Winsorizer(TransformerMixin, BaseEstimator):
    def __init__(self, share=0.1):
        self.share = share

    def fit(self, X, y=None):
        self.bounds_ = np.quantile(X, [self.share, 1 - self.share], axis=0)
        return self

    def transform(self, X):
        return np.clip(np.asarray(X), *self.bounds_)


class NearestMean(ClassifierMixin, BaseEstimator):
    """It has no probabilities, and writes into its input."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        X[:] = 0
        return self

    def predict(self, X):
        return self.classes_[np.square(X[:, None] - self.means_).sum(axis=2).argmin(axis=1)]


def cost(y_true, y_pred):
    return np.mean((y_true != y_pred) * np.where(y_true == "plus", 5, 1))


def income_kept(estimator, X, y):
    """A scorer that reads a raw column."""
    return float(X["income"][estimator.predict(X) == y].sum() / X["income"].sum())


class FailsOnAllRows(NearestMean):
    """It passes every fold of a table of 120 rows."""

    def fit(self, X, y):
        if len(X) >= 120:
            raise MemoryError("too many rows")
        return super().fit(X, y)
