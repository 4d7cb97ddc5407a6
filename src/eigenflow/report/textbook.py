"""The eigenvalues, as a textbook lists them."""

import numpy as np
import pandas as pd

from eigenflow.study.result import Result

MOST_LISTED = 12


def list_eigenvalues(result: Result) -> pd.DataFrame:
    """The first of `result.pca.eigenvalues`.

    If every column is standardised, `correlation` has those of the correlation matrix.
    """
    spectrum, table = result.spectrum, result.pca.eigenvalues.head(MOST_LISTED)
    shrink = (spectrum.rows - 1) / spectrum.rows  # The scaler divides by n.
    if np.allclose(spectrum.column_variances[spectrum.varying] * shrink, 1):
        return table.assign(correlation=table["eigenvalue"] * shrink)
    return table
