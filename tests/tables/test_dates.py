import numpy as np
import pandas as pd
import pytest

from eigenflow.config import Config
from eigenflow.errors import InputError
from eigenflow.sources.addresses import lend
from eigenflow.tables.conform import conform_chunks

X = [0.3, 0.1, 0.4, 0.2]
DAYS = [19753, 19754, np.nan, 11016]
STAMPS = pd.to_datetime(["2024-01-31", "2024-02-01", None, "2000-02-29"])
SPELLINGS = {
    "iso": ["2024-01-31", "2024-02-01", "", "2000-02-29"],
    "day first": ["31/01/2024", "1/2/24", "NA", "29.02.2000"],
    "month first": ["01/31/2024", "2/1/24", "-", "02/29/2000"],
    "words": ["31 Jan 2024", "February 1, 2024", None, "Tue, 29 Feb 2000"],
    "typed": STAMPS,
    "zoned": STAMPS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
    "days": STAMPS.date,
    "spreadsheet": [45322, 45323, None, 36585],
    "yyyymmdd": [20240131, 20240201, None, 20000229],
    "seconds": np.multiply(DAYS, 86_400),
    "milliseconds": np.multiply(DAYS, 86_400_000),
}


def new_rows(schema, dates):
    with lend(pd.DataFrame({"x": 1.0, "date": dates})) as data:
        return next(conform_chunks(Config(data=data), schema))[0]["date"].to_numpy()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_dates_become_days_in_the_study_and_in_new_rows(load, spelling):
    table = load({"x": X, "date": SPELLINGS[spelling]}, steps=["dates"])
    assert table.schema.numeric == ("x", "date")
    assert table.schema.dates == {"date": spelling == "day first"}
    np.testing.assert_array_equal(table.features["date"], DAYS)
    for other in (spelling, "iso", "typed"):
        np.testing.assert_array_equal(new_rows(table.schema, SPELLINGS[other]), DAYS)


@pytest.mark.parametrize(
    ("dates", "days"),
    [
        (["1970-01-02T06:00", "1970-01-02T13:00+01:00"], [1.25, 1.5]),
        (["06:00", "6:00 pm"], [0.25, 0.75]),
        (pd.to_datetime(["1969-12-31 06:00", "1970-01-01 18:00"]), [-0.75, 0.75]),
        (pd.to_datetime(["2024-01-01 06:00", "2024-01-01 18:00"]).time, [0.25, 0.75]),
    ],
)
def test_the_time_of_day_is_the_fraction(load, dates, days):
    assert load({"date": dates}, steps=["dates"]).features["date"].tolist() == days


def test_the_order_of_day_and_month_is_asked_for_and_then_kept(load):
    columns = {"x": X, "date": ["01/02/1970", "02/01/1970"] * 2}
    with pytest.raises(InputError, match=r"'01/02/1970' may start with the day.*--day-first"):
        load(columns, steps=["dates"])
    schema = load(columns, steps=["dates"], day_first=True).schema
    assert new_rows(schema, ["03/01/1970"]).tolist() == [2]
    for wrong in ("01/13/1970", 19753, "now"):
        with pytest.raises(InputError, match=f"needs dates in column 'date'.*'{wrong}'"):
            new_rows(schema, [wrong])


def test_which_date_columns_are_features(load):
    dates = pd.date_range("2024-01-01", periods=4)
    columns = {"x": X} | dict.fromkeys(["time", "kept", "dropped", "group"], dates)
    roles = {"time": "time", "keep": ["kept"], "drop": ["dropped"], "group": "group"}
    table = load(columns, steps=["log", "dates"], **roles)
    assert list(table.schema.dates) == ["time", "kept"]
    assert table.times.tolist() == [0, 1, 2, 3]
    (finding,) = load({"x": X, "date": dates}).findings
    assert "--steps dates" in finding.message


def test_a_word_among_dates_is_missing_and_reported(load):
    dates = [*pd.date_range("2024-01-01", periods=19).strftime("%Y-%m-%d"), "soon"]
    table = load({"date": dates}, steps=["dates"])
    assert table.to_dict()["missing"] == {"date": 1}
    assert table.findings[0].message.startswith("1 cell(s) among the dates of 'date'")
