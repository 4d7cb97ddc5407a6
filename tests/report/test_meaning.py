import numpy as np
import pandas as pd
import pytest

from eigenflow.report.meaning import describe_meaning as describe


def numbers(heat):
    return np.array([[float(text) for text, _ in cells] for _, cells in heat.rows])


def test_tables_are_the_leading_part_of_the_pythons(study):
    values = np.random.default_rng(0).normal(size=(60, 9))
    result = study(pd.DataFrame(values).add_prefix("x"))
    meaning, pca = describe(result), result.pca
    assert numbers(meaning.loadings) == pytest.approx(pca.loadings.iloc[:, :6], abs=0.0051)
    assert numbers(meaning.cos2) == pytest.approx(pca.cos2.iloc[:, :6], abs=0.0051)
    shares = numbers(meaning.contributions) / 100
    assert shares == pytest.approx(pca.contributions.iloc[:, :6], abs=0.00051)


def test_correlations_are_pearsons_whatever_the_scaler(study, frame):
    features = frame.drop(columns="y") * [1, 2, 3, 5, 8]
    result = study(features, scaler="none")
    expected = np.corrcoef(features, result.pca.scores, rowvar=False)[:5, 5:]
    assert result.pca.correlations.to_numpy() == pytest.approx(expected)
    assert numbers(describe(result).correlations) == pytest.approx(expected, abs=0.0051)
    assert "correlation" not in describe(result).eigenvalues


def test_standardised_columns_get_the_textbooks_eigenvalues(study, frame):
    features = frame.drop(columns="y").head(12)
    listed = describe(study(features)).eigenvalues["correlation"]
    assert listed.tolist() == pytest.approx(np.linalg.eigvalsh(features.corr())[::-1])


def test_opposed_columns_get_opposed_signs_and_arrows(study, frame):
    result = study(frame.assign(b=-frame["b"]))
    first, second = describe(result).components[0].drivers[:2]
    assert {first.name, second.name} == {"a", "b"}
    assert first.rises != second.rises
    sides = {
        text.get_text(): text.get_position()[0] > 0 for text in result.plot.biplot().axes[0].texts
    }
    assert (sides[first.name], sides[second.name]) == (first.rises, second.rises)


def test_a_categorical_column_counts_once(study, frame):
    result = study(frame.assign(band=pd.qcut(frame["b"], 3, labels=list("xyz"))))
    (band,) = [d for d in describe(result).components[0].drivers if d.name.startswith("band=")]
    dummies = result.pca.contributions["PC1"].filter(like="band=")
    assert (band.name, band.contribution) == (dummies.idxmax(), pytest.approx(dummies.sum()))
