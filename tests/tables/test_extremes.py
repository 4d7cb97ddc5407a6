import numpy as np
import pandas as pd
import pytest
from shipped import QUICK

import eigenflow
from eigenflow.errors import InputError
from eigenflow.report.outliers import find_outliers


def measurements(rows=80, columns=4, seed=0):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(20, 3, (rows, columns + 1)).round(2))
    return frame.set_axis([*(f"x{j}" for j in range(columns)), "y"], axis=1)


def to_check(table):
    return {finding.code: finding for finding in table.findings if finding.attention}


def test_rows_that_hold_most_of_the_variance_are_numbered_as_in_the_file(load):
    frame = measurements()
    frame.loc[:9, "y"] = np.nan
    frame.iloc[[29, 59], :4] *= np.array([[4], [5]])
    assert "Row(s) 30, 60 hold 9" in to_check(load(frame, target="y"))["dominant-rows"].message
    fewer = load(frame, target="y", drop_rows=[15, 60])
    assert "--drop-rows 15,30,60 " in to_check(fewer)["dominant-rows"].message
    mended = load(frame, target="y", drop_rows="30,60")
    assert (mended.rows, mended.row_numbers[[0, -1]].tolist()) == (68, [11, 80])
    assert not to_check(mended)


def test_one_cell_that_flattens_its_column_is_found_in_a_wide_table(load):
    frame = measurements(columns=40)
    frame.loc[4, "x7"] *= 1000
    finding = to_check(load(frame))["dominant-rows"]
    assert (finding.columns, finding.message[:9]) == (("x7",), "Row(s) 5 ")
    assert not to_check(load(frame, steps="quantile"))


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [([81], {}, "no row 81"), (range(1, 81), {}, "no row"), ([81], {"stream": True}, "no row 81")],
)
def test_rows_that_cannot_be_dropped(load, rows, options, reason):
    with pytest.raises(InputError, match=reason):
        load(measurements().to_csv(index=False), drop_rows=rows, **options)


@pytest.mark.parametrize("code", [-200, 9999, -99.9])
def test_a_code_that_recurs_far_from_the_rest(load, code):
    frame = measurements()
    frame.loc[[3, 9], "x0"] = frame.loc[[20], "x2"] = frame.loc[[9, 40], "y"] = code
    ((name, finding),) = to_check(load(frame, target="y")).items()
    assert (name, finding.columns) == ("possible-missing-code", ("x0", "x2", "y"))
    assert f"--missing {code} " in finding.message
    mended = load(frame, target="y", missing=code)
    assert (mended.rows, mended.missing_counts, to_check(mended)) == (78, {"x0": 1, "x2": 1}, {})


def test_a_code_beside_measurements_that_range_widely(load):
    frame = (measurements(rows=400) - 10) * 100
    frame.iloc[::9, :3] = -999
    assert to_check(load(frame))["possible-missing-code"].columns == ("x0", "x1", "x2")


def test_two_codes_among_the_answers_of_a_survey(load):
    rng = np.random.default_rng(0)
    answers = rng.choice([1, 2, 3, 4, 5, 98, 99], (200, 6), p=[0.19] * 5 + [0.02, 0.03])
    found = [finding.message[:2] for finding in load(pd.DataFrame(answers)).findings]
    assert sorted(found) == ["98", "99"]


def test_the_value_of_a_single_row_is_not_quoted(load):
    frame = measurements()
    frame.iloc[7] = 123456
    ((name, finding),) = to_check(load(frame)).items()
    assert name == "dominant-rows"
    assert "123" not in finding.message


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.normal(size=shape),
        lambda rng, shape: rng.lognormal(size=shape),
        lambda rng, shape: rng.poisson(rng.lognormal(-2, 1.5, shape[1]), shape),
        lambda rng, shape: rng.negative_binomial(0.1, 0.1, shape),
        lambda rng, shape: rng.normal(900, 20, shape) * (rng.random(shape) < 0.8),
    ],
)
@pytest.mark.parametrize("shape", [(30, 8), (2000, 10), (60, 1000)])
def test_ordinary_numbers_raise_no_alarm(load, draw, shape):
    assert not to_check(load(pd.DataFrame(draw(np.random.default_rng(0), shape))))


@pytest.mark.parametrize(
    ("name", "factor", "options"),
    [
        ("x1", 1e-170, {}),
        ("x1", 1e300, {}),
        ("x1", 1e-20, {"scaler": "minmax"}),
        ("y", 1e200, {}),
        ("y", 1e-200, {}),
    ],
)
def test_a_scale_that_cannot_be_computed_with_is_refused_by_name(load, name, factor, options):
    frame = measurements()
    frame[name] *= factor
    with pytest.raises(InputError, match=f"Column '{name}' .*Rescale"):
        load(frame, target="y", **options)


def test_the_least_float_is_offered_as_a_missing_value(load):
    frame = measurements()
    frame.loc[5, "x1"] = -1.797e308
    with pytest.raises(InputError, match=r"'x1' .* --missing -1.797e\+308 "):
        load(frame)
    assert load(frame, missing="-1.797e+308").missing_counts == {"x1": 1}


def test_the_report_numbers_an_outlier_as_the_file_does():
    frame = measurements()
    frame.loc[:9, "y"], frame.loc[59, "x0"] = np.nan, 400
    result = eigenflow.compare(frame, target="y", models="linear", log_rows=True, **QUICK)
    assert find_outliers(result).named[0][0] == "row 60"


@pytest.mark.parametrize(
    ("levels", "is_code"),
    [
        ([0.1, 1, 10, 100], False),
        ([12, 24, 36, 120], False),
        ([1, 2, 3, 4, 5, 99], True),
        ([1, 2, 9], True),
        ([*np.linspace(0, 9, 40), *[-1] * 5], True),
    ],
)
def test_a_code_is_told_from_the_highest_dose(load, codes, levels, is_code):
    table = load(pd.DataFrame(np.random.default_rng(0).choice(levels, (200, 4))))
    assert ("possible-missing-code" in codes(table)) == is_code
