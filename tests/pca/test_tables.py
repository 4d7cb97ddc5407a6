import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from eigenflow.pca.decompose import decompose
from eigenflow.pca.tables import PCATables

# Half a unit in the last printed place, where that is coarser than five decimals.
PRINTED = {"row_cos2_pct": 0.51, "row_contrib_pct": 0.0051, "eigenvalues": 1e-12}
TWO_DECIMALS = {("abdi_words", "scores"), ("abdi_food", "scores"), ("abdi_wine", "rotation")}


def anatomy_of(X, scale=False):
    return PCATables(decompose(X, scale), X, [f"x{i}" for i in range(X.shape[1])])


def read_columns(data, name, entry):
    if name == "red_wine":
        return pd.read_csv(data / entry["file"], sep=";").iloc[:, :11].to_numpy()
    frame = pd.read_csv(data / entry["file"], index_col=False)
    return (frame.iloc[:, 2:32] if name == "wdbc" else frame[entry["columns"]]).to_numpy(float)


@pytest.mark.parametrize(
    "name", ["USArrests", "abdi_words", "abdi_wine", "abdi_food", "wdbc", "red_wine"]
)
def test_published_values(data, name):
    entry = json.loads((data / "published_values.json").read_text())[name]
    X = read_columns(data, name, entry)
    pca, n = anatomy_of(X, scale="scale=FALSE" not in entry["method"]), len(X)
    # R scales by the deviation over n - 1, and we by that over n.
    to_r = (n - 1) / n if "scale=TRUE" in entry["method"] else 1
    variance, scores = pca.eigenvalues["eigenvalue"] * to_r, pca.scores * np.sqrt(to_r)
    ours = {
        **dict.fromkeys(["variance", "eigenvalues"], variance),
        **dict.fromkeys(["scores", "scores_first_3_rows", "scores_row_0"], scores),
        "sdev": np.sqrt(variance),
        "eigenvalues_as_sums_of_squares": variance * (n - 1),
        "proportion": pca.eigenvalues["ratio"],
        "rotation": pca.eigenvectors,
        "row_contrib_pct": 100 * pca.row_contributions,
        "row_cos2_pct": 100 * pca.row_cos2,
    }
    for key, value in entry["values"].items():
        published = np.array(value["published"], dtype=float)
        found = ours[key].to_numpy()[tuple(map(slice, published.shape))]
        if value["up_to_sign"]:
            found = found * np.sign((found * published).sum(axis=0))
        tolerance = 0.0051 if (name, key) in TWO_DECIMALS else PRINTED.get(key, 5.1e-5)
        assert_allclose(found, published, rtol=0, atol=tolerance, err_msg=key)


def test_column_tables_follow_from_correlations_with_the_scores(factors):
    X = factors(80, 4) * [1, 10, 100, 1000]
    pca = anatomy_of(X)
    correlations = np.corrcoef(X.T, pca.scores.T)[:4, 4:]
    assert_allclose(pca.loadings, correlations * X.std(axis=0, ddof=1)[:, None], atol=1e-6)
    assert_allclose(pca.cos2, correlations**2, atol=1e-8)
    assert_allclose(pca.contributions.sum(), 1)
    assert_allclose(pca.covariance, np.cov(X.T))


def test_a_constant_column_has_no_cos2(factors):
    X = np.insert(factors(30, 5), 2, 7.0, axis=1)
    assert anatomy_of(X, scale=True).cos2["PC1"].isna().tolist() == [0, 0, 1, 0, 0, 0]


def test_a_sample_keeps_its_row_names_and_its_shares_of_the_whole(factors):
    X = factors(40, 3)
    whole = anatomy_of(X)
    sample = PCATables(whole.spectrum, X[:2], whole.names, ["a", "b"])
    assert sample.outliers(1).index.tolist() == sample.scores.index.tolist() == ["a", "b"]
    assert_allclose(sample.row_contributions, whole.row_contributions[:2])


def test_t2_and_q_flag_different_kinds_of_outlier(factors):
    X = factors(500, 8)
    spectrum = decompose(X)
    odd = spectrum.mean + np.array([[30], [5]]) * spectrum.components[[0, 7]]
    flags = PCATables(spectrum, odd, list("abcdefgh")).outliers(3)
    assert flags[["beyond_t2", "beyond_q", "outlier"]].to_numpy().tolist() == [[1, 0, 1], [0, 1, 1]]
