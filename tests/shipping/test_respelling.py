"""A row's answer depends on that row alone."""

import mlflow.pyfunc
import mlflow.sklearn
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow.models import Model
from rows import ROWS, arrangements, as_studied
from shipped import customers, fitted
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import Pipeline

import eigenflow
from eigenflow.config import Config
from eigenflow.shipping import packaging
from eigenflow.shipping.respelling import with_respelling
from eigenflow.tables.conform import conform_chunks

SMALL = {"forest": {"n_estimators": 3}, "boosting": {"max_iter": 3}}
MODELS = ["linear", "knn", "svm", "tree", "forest", "boosting", "naive-bayes"]


def respell(table):
    return with_respelling(Pipeline([("model", DummyRegressor())]), table)[0]


@pytest.fixture(scope="module")
def studies():
    def study(target, models):
        options = {"hyperparameters": SMALL, "categorical": "tier", "bypass": "visits"}
        return fitted(customers(ROWS), target=target, models=models, **options)

    return {"plan": study("plan", MODELS), "income": study("income", MODELS[:-1])}


@pytest.fixture(scope="module")
def step(studies):
    return studies["plan"][0].pipeline()["respell"]


@settings(max_examples=60)
@given(arrangements(), st.sampled_from(["default", "pandas"]))
def test_the_step_gives_the_studys_raw_features(studies, step, arranged, output):
    places, rows = arranged
    expected = as_studied(studies["plan"][0].table).iloc[places].set_axis(rows.index)
    with config_context(transform_output=output):
        pd.testing.assert_frame_equal(step.transform(rows), expected)


@pytest.mark.parametrize(
    ("target", "name"),
    [("plan", "pca"), *(("plan", m) for m in MODELS), *(("income", m) for m in MODELS[:-1])],
)
def test_mlflows_loaders_answer_each_row_by_itself(studies, tmp_path, target, name):
    result, shipment = studies[target]
    pipeline = shipment.pca if name == "pca" else shipment.models[name]["with_pca"]
    job = "transform" if name == "pca" else "predict"
    expected = np.asarray(getattr(pipeline, job)(as_studied(result.table)))
    packaging.save(pipeline, result.table, Model(), tmp_path)
    served, own = mlflow.pyfunc.load_model(str(tmp_path)), mlflow.sklearn.load_model(str(tmp_path))

    @settings(max_examples=5)
    @given(arrangements(steady="income"), st.sampled_from(["default", "pandas"]))
    def check(arranged, output):
        places, rows = arranged
        with config_context(transform_output=output):
            answers = served.predict(rows), getattr(own, job)(rows)
        for answer in answers:
            assert np.ravel(answer).tolist() == pytest.approx(expected[places].ravel().tolist())
            if name == "pca":
                assert list(answer) == ["PC1", "PC2"]
                assert answer.index.equals(rows.index)

    check()


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", " ?", "n/a"])
@pytest.mark.parametrize("dtype", [None, object, "category", "string"])
def test_a_column_of_missing_values(step, blank, dtype):
    rows = pd.DataFrame(blank, [7, 7], list(customers())).astype(dtype or {})
    features = step.transform(rows)
    assert features.dtypes.tolist() == [float] * 4 + [object] * 2
    assert all(isinstance(cell, float) and np.isnan(cell) for cell in features.to_numpy().flat)


def test_what_is_no_number_and_a_lacking_column_are_errors(step):
    with pytest.raises(ValueError, match="12 apples"):
        step.transform(customers().assign(visits="12 apples"))
    with pytest.raises(KeyError, match="spend"):
        step.transform(customers().drop(columns="spend"))


def test_a_clone_refits_on_raw_columns_and_names_its_features(studies):
    result, shipment = studies["income"]
    whole = with_respelling(shipment.models["linear"]["with_pca"], result.table)
    rows = customers(ROWS).sample(frac=1, random_state=0)
    refitted = clone(whole).fit(rows, rows["income"])
    np.testing.assert_allclose(refitted.predict(rows), whole.predict(rows))
    assert refitted[:1].get_feature_names_out().tolist() == list(result.table.schema.columns)
    assert len(whole[:-1].get_feature_names_out()) == 3
    components = clone(with_respelling(shipment.pca, result.table)).fit_transform(rows)
    assert list(components) == ["PC1", "PC2"]
    assert components.index.equals(rows.index)


def test_components_keep_their_names_and_index_behind_steps_that_name_nothing():
    rows = customers().sample(frac=1, random_state=0)
    result, _ = fitted(rows, drop="plan", steps=["log", "snv"])
    with config_context(transform_output="pandas"):
        components = result.pipeline().transform(rows)
    pd.testing.assert_frame_equal(components, eigenflow.transform(result, rows)[["PC1", "PC2"]])


def test_a_study_of_an_array_takes_arrays_and_integer_labels(tmp_path):
    X = np.random.default_rng(0).normal(size=(60, 5))
    X[:, 1], X[3, 2] = 1, np.nan  # The gate drops a constant column.
    result, shipment = fitted(pd.DataFrame(X).assign(y=X[:, 0]), target="y", models="linear")
    pipeline = shipment.models["linear"]["with_pca"]
    expected = pipeline.predict(result.table.features)
    packaging.save(pipeline, result.table, Model(), tmp_path)
    whole = with_respelling(pipeline, result.table)
    for model in (whole, clone(whole).fit(X, X[:, 0]), mlflow.pyfunc.load_model(str(tmp_path))):
        for rows in (X, X.tolist(), pd.DataFrame(X).iloc[:, ::-1], pd.DataFrame(X).add_prefix("")):
            np.testing.assert_allclose(model.predict(rows), expected)


TIMES = pd.Series(pd.date_range("1999-01-02 06:30", periods=40, freq="2591h")).mask(
    np.arange(40) == 3
)
SPELLINGS = {
    **{
        form: TIMES.dt.strftime(form)
        for form in ("%d/%m/%Y %H:%M", "%m/%d/%y", "%d.%m.%y", "%Y-%m-%d", "%d %b %Y", "%H:%M")
    },
    "yyyymmdd": TIMES.dt.strftime("%Y%m%d").astype(float),
    "seconds": (TIMES - pd.Timestamp(0)).dt.total_seconds(),
    "spreadsheet": (TIMES - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1),
    "typed": TIMES,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_dates_become_the_studys_days(load, spelling):
    frame = pd.DataFrame({"date": SPELLINGS[spelling], "x": np.sin(np.arange(40))})
    table = load(frame, steps=["dates"])
    step = respell(table)
    assert list(table.schema.dates) == ["date"]
    for rows in (frame[::-1], frame[:1], frame[3:4], frame.astype({"date": "category"})):
        pd.testing.assert_frame_equal(step.transform(rows), table.features.loc[rows.index])
    days = (TIMES - pd.Timestamp(0)) / pd.Timedelta(days=1)
    zoned = TIMES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for dates in (TIMES, TIMES.dt.strftime("%Y-%m-%dT%H:%M"), zoned):
        np.testing.assert_allclose(step.transform(frame.assign(date=dates))["date"], days)
    with pytest.raises(ValueError, match="no date: now"):
        step.transform(frame.assign(date="now"))


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ","}])
def test_a_served_model_agrees_with_predict(tmp_path, form):
    rng = np.random.default_rng(0)
    weight = rng.uniform(1, 9, 90).round(1)
    frame = pd.DataFrame(
        {
            "cover": rng.choice(["None", "Full", "Basic plan"], 90),
            "gene": rng.choice(["AA", "Aa", "aa"], 90),
            "zip": rng.choice(["01001", "60601", "07030"], 90),
            "weight": [f"{x} kg".replace(".", form.get("decimal", ".")) for x in weight],
            "age": rng.uniform(20, 70, 90).round(2),
            "y": weight + rng.normal(size=90),
        }
    )
    frame.to_csv(tmp_path / "t.csv", index=False, **form)
    result, _ = fitted(tmp_path / "t.csv", target="y", models="linear")
    pipeline = result.pipelines.get(*result.comparison.recommended)
    packaging.save(pipeline, result.table, Model(), tmp_path / "model")
    served = mlflow.pyfunc.load_model(str(tmp_path / "model"))
    expected = pipeline.predict(as_studied(result.table))
    for cover in (
        frame["cover"],
        frame["cover"].str.upper(),
        frame["cover"].str.replace(" ", "  "),
    ):
        frame.assign(cover=cover).to_csv(path := tmp_path / "new.csv", index=False, **form)
        np.testing.assert_allclose(eigenflow.predict(result, path)["prediction"], expected)
        np.testing.assert_allclose(np.ravel(served.predict(pd.read_csv(path, **form))), expected)
    with pytest.raises(ValueError, match="500 g"):
        served.predict(frame.assign(weight="500 g"))


def test_text_in_the_studys_notation_is_read_by_it(load):
    step = respell(load("pay;area\n7.804;57,5\n1.200.300;0,125\n950;1.000,5\n"))
    rows = pd.DataFrame(
        {"pay": ["7.804", "1.200.300", 750.0], "area": ["0.125", "1.000,5", "2.25"]}
    )
    assert step.transform(rows).to_numpy().tolist() == [
        [7804, 0.125],
        [1200300, 1000.5],
        [750, 2.25],
    ]


def test_thousands_are_read_as_in_the_study(load):
    table = load('cost,size\n"8,651",1.5\n950,2.5\n"1,200,000.5",4.5\n')
    step = respell(table)
    rows = pd.DataFrame({"cost": ["8,651", "950", "-1,200,000.5"], "size": 1.5})
    assert step.transform(rows)["cost"].tolist() == [8651, 950, -1_200_000.5]
    for other in ("0,125", "-0,125", "1234,567", "2,5"):
        with pytest.raises(ValueError, match="could not convert"):
            step.transform(rows.assign(cost=other))


def served_and_studied(path):
    result, _ = fitted(path, target="y", models="linear")
    pipeline = result.pipelines.get(*result.comparison.recommended)
    packaging.save(pipeline, result.table, Model(), path.parent / "model")
    return mlflow.pyfunc.load_model(str(path.parent / "model")), result


def test_a_served_model_reads_numbers_as_predict_does(tmp_path):
    x = np.random.default_rng(0).uniform(0.1, 4, 60).round(3) + 0.0001
    frame = pd.DataFrame(
        {
            "lead": ["<0.5" if v < 0.5 else "> 3.5" if v > 3.5 else f"{v:.4f}" for v in x],
            "price": [f"${v * v * 999:,.2f}" for v in x],
            "balance": [f"({v:.4f})" if v < 2 else f"\u2212{1 / v:.4f}" for v in x],
            "spaced": [f"{9999 / v:,.3f}".replace(",", " ") for v in x],
            "noted": ["n.d." if v > 3.7 else f"{np.sin(v):.4f}" for v in x],
            "y": np.cos(x),
        }
    )
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    served, result = served_and_studied(path)
    assert len(result.table.schema.numeric) == 5
    expected = eigenflow.predict(result, path)["prediction"]
    np.testing.assert_allclose(np.ravel(served.predict(pd.read_csv(path))), expected)


@pytest.mark.parametrize("cell", ["<0,5", "<0.125", "≤ 1.250", ">1.250,5", "<-2", "12-", "(1.000)"])
def test_limits_and_signs_under_a_decimal_comma(load, save, cell):
    table = load("a;b\n1,5;1\n2,25;4\n7,125;2\n")
    ((expected, _),) = conform_chunks(Config(data=save(f"a;b\n{cell};1,5\n")), table.schema)
    rows = pd.DataFrame({"a": [cell], "b": "1,5"})
    pd.testing.assert_frame_equal(respell(table).transform(rows), expected)


def test_thousands_that_pandas_took_for_decimals_are_refused(load):
    step = respell(load("pay;cost\n7.804;1.200,55\n12.300;3,5\n950;44\n"))
    rows = pd.DataFrame(
        {"pay": [7804.0, 7, np.nan, "7.000"], "cost": [1200.555, 7.8, 0.125, 1 / 3]}
    )
    assert step.transform(rows)["pay"].fillna(0).tolist() == [7804, 7, 0, 7000]
    assert step.transform(rows.assign(pay=950.5))["pay"].eq(950.5).all()
    for misread in ({"pay": 7.804}, {"pay": 12.3}, {"pay": -7.0}, {"cost": 1.201}):
        with pytest.raises(ValueError, match=r"misread thousands as -?\d"):
            step.transform(rows.assign(**misread))


def test_none_beside_blanks_has_to_be_told_apart(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"cover": ["None", "Full", None] * 20, "x": rng.normal(size=60)})
    frame.assign(y=frame["x"] + [0, 1, 2] * 20).to_csv(path := tmp_path / "t.csv", index=False)
    served, result = served_and_studied(path)
    with pytest.raises(ValueError, match=r"'cover' may be the level None.*keep_default_na"):
        served.predict(pd.read_csv(path))
    expected = eigenflow.predict(result, path)["prediction"]
    for blank in ([], [""]):
        rows = pd.read_csv(path, keep_default_na=False, na_values=blank)
        np.testing.assert_allclose(np.ravel(served.predict(rows)), expected)
    null = pd.DataFrame([{"cover": None, "x": frame["x"][2]}])
    np.testing.assert_allclose(np.ravel(served.predict(null)), expected[2])
