import re

import numpy as np
import pandas as pd
import pytest

from eigenflow.errors import InputError
from eigenflow.tables.splitting import duplicate_finding

X = [0.3, 0.1, 0.4, 0.2]


@pytest.mark.parametrize(
    "times",
    [
        [30, 1, 30, 2.5],
        ["2024-02-01", "2023-12-31", "2024-02-01", "2024-01-02"],
        ["01/02/2024", "31/12/2023", "1/2/2024", "02/01/2024"],
        ["2/1/24", "12/31/23", "2/1/24", "1/2/24"],
        [
            "01.02.2024 09.00.00",
            "31.12.2023 10.00.00",
            "01.02.2024 09.00.00",
            "02.01.2024 11.00.00",
        ],
        ["1 Feb 2024", "31 Dec 2023", "Feb 1, 2024", "2 January 2024"],
        [
            "2024-01-01T12:00Z",
            "2024-01-01T13:00+05:00",
            "2024-01-01T13:00+01:00",
            "2024-01-01T09:00Z",
        ],
        ["2024Q3", "2023Q4", "2024Q3", "2024Q1"],
        pd.to_datetime(["2024-02-01", "2023-12-31", "2024-02-01", "2024-01-02"], utc=True),
    ],
)
def test_times_become_ranks(load, times):
    table = load({"x": X, "t": times}, time="t")
    assert (table.times.tolist(), table.dropped) == ([2, 0, 2, 1], {"t": "time"})


def test_day_or_month_first_is_not_guessed(load):
    columns = {"x": X, "t": ["01/02/2024", "02/01/2024"] * 2}
    with pytest.raises(InputError, match=r"'01/02/2024' may start with the day.*--day-first"):
        load(columns, time="t")
    assert load(columns, time="t", day_first=True).times.tolist() == [1, 0, 1, 0]


def test_words_are_times_only_with_an_order(load):
    columns = {"x": X, "t": ["may", "june"] * 2}
    with pytest.raises(InputError, match="'june' in column 't' is no date"):
        load(columns, time="t")
    assert load(columns, time="t", ordinal={"t": ["may", "june"]}).times.tolist() == [0, 1, 0, 1]


def test_groups(load):
    long_ids = [2**60, 2**60 + 1, 2**60, 7]
    assert load({"x": X, "g": long_ids}, group="g").groups.tolist() == [0, 1, 0, 2]
    columns = {"x": X, "g": ["S1_a", "S2_a", "", "S1_b"]}
    assert load(columns, group="g", group_pattern=r"S\d").groups.tolist() == [0, 1, 2, 0]
    with pytest.raises(InputError, match="does not match 'S2_a'"):
        load(columns, group="g", group_pattern="S1")


def test_unused_subjects_and_times_are_flagged(load, codes):
    rows = np.arange(60)
    columns = {"subject": rows // 4, "year": 2000 + rows // 6, "x": np.sin(rows), "y": rows % 2}
    flagged = codes(load(columns, target="y"))
    assert (flagged["possible-group"], flagged["possible-time"]) == (("subject",), ("year",))
    assert codes(load(columns, target="y", group="subject", time="year")) == {}


def test_the_years_of_a_panel_are_flagged_but_durations_are_not(load, codes):
    rows = np.arange(60)
    columns = {"year": 2000 + rows % 10, "time": np.sin(rows) + 2, "y": np.cos(rows)}
    assert codes(load(columns, target="y"))["possible-time"] == ("year",)


def test_repeated_rows_are_counted_as_pandas_counts_them(load):
    frame = pd.DataFrame(np.random.default_rng(0).choice([0, 1, np.nan], (3000, 9)))
    (finding,) = duplicate_finding(load(frame))
    assert finding.message.startswith(f"{frame.duplicated().sum():,} row(s) repeat")


VISITS = [f"SOUTH_{i:03}_V{visit}" for i in range(14) for visit in (1, 2)]


@pytest.mark.parametrize(
    ("name", "labels", "groups"),
    [
        ("sample", VISITS, 14),
        ("sample", [f"H1_{i}" for i in range(20)] + VISITS, 34),
        ("Patient ID", [f"{site}_{i}" for site in "ABCDEF" for i in range(9)], None),
    ],
)
def test_a_site_is_not_advised_as_a_subject(load, name, labels, groups):
    rows = np.arange(len(labels))
    columns = {name: labels, "x": np.sin(rows), "y": rows % 2}
    messages = " ".join(finding.message for finding in load(columns, target="y").findings)
    advised = re.findall("--group-pattern '(.*)'", messages)
    found = [load(columns, group=name, group_pattern=p).groups.max() + 1 for p in advised]
    assert found == ([groups] if groups else [])
