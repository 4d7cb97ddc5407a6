"""The peer of `eigenflow run`: the same study with Prefect, GridSearchCV and MLflow by hand.

Run as `python peer_flow.py TABLE SEPARATOR TARGET THRESHOLD`.
"""

import sys

import mlflow
import pandas as pd
from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


@task(cache_policy=NO_CACHE)
def ingest(
    path: str, separator: str, target: str, threshold: str
) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(path, sep=separator)
    return frame.drop(columns=target), (frame[target] >= float(threshold)).astype(int)


@task(cache_policy=NO_CACHE)
def evaluate(name: str, estimator: object, X: pd.DataFrame, y: pd.Series) -> None:
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    with mlflow.start_run(run_name=name):
        # Autologging does not reach the worker processes, so only the final fit is logged.
        mlflow.log_metric("accuracy", cross_val_score(estimator, X, y, cv=folds, n_jobs=2).mean())
        estimator.fit(X, y)


@flow
def study(*source: str) -> None:
    mlflow.sklearn.autolog()
    X, y = ingest(*source)
    evaluate("without PCA", make_pipeline(StandardScaler(), LogisticRegression()), X, y)
    with_pca = make_pipeline(StandardScaler(), PCA(), LogisticRegression())
    grid = {"pca__n_components": range(1, X.shape[1] + 1)}
    evaluate("with PCA", GridSearchCV(with_pca, grid, cv=3, n_jobs=2), X, y)


if __name__ == "__main__":
    study(*sys.argv[1:])
