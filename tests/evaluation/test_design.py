import numpy as np
from evaluation.studies import SIZES, codes, designed, make_table, mixed


def test_columns_are_named_for_what_they_hold():
    features = {
        "city": ["Oslo"] * 5 + ["Bern"] * 5 + [None] * 5 + ["Riga", "Rome"],
        "smoker": ["no", "yes"] * 8 + ["no"],
        "age": range(17),
    }
    design = designed(make_table(features, scaler="none"))
    assert design.names == (
        "age", "smoker=yes", "city=(missing)", "city=Bern", "city=Oslo", "city=(other)",
    )  # fmt: skip
    assert design.origins == ("age", "smoker", "city", "city", "city", "city")
    assert design.matrix[:, 1:].sum(axis=0).tolist() == [8, 5, 5, 5, 2]
    assert "2 in 'city'" in design.findings[0].message


def test_dummies_are_scaled_and_the_bypass_is_left_out():
    design = designed(make_table(mixed(), ordinal=SIZES, bypass="offset"))
    assert "offset" not in design.origins
    np.testing.assert_allclose(design.matrix.std(axis=0), 1)


def test_an_unscaled_column_that_owns_pc1_is_flagged():
    X = np.random.default_rng(0).normal(size=(50, 3))
    flagged = designed(make_table(X * [1, 100, 1], scaler="none"))
    assert [(f.code, f.columns) for f in flagged.findings] == [("dominant-column", ("1",))]
    assert not codes(designed(make_table(X * [1, 100, 1])))
    assert not codes(designed(make_table(X, scaler="none")))
