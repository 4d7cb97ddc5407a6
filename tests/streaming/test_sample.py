import numpy as np
import pandas as pd
from large_tables import save

from eigenflow.config import Config
from eigenflow.streaming.intake import load_table

ROWS = 6000


def sample(folder, **settings):
    settings = {"target": "y", "keep": ["place"], "sample_rows": 600} | settings
    return load_table(Config(data=folder, stream=True, **settings))


def sorted_table(**columns):
    y = np.repeat(["a", "rare", "b"], [4500, 12, 1488])
    noise = np.random.default_rng(0).standard_normal(ROWS)
    return pd.DataFrame({"place": np.arange(ROWS), "noise": noise, "y": y} | columns)


def test_it_spans_a_sorted_table_and_keeps_rare_classes(tmp_path):
    table = sample(save(sorted_table(), tmp_path))
    counts, place = table.target.value_counts(), table.features["place"]
    assert table.rows == 600
    assert counts["rare"] >= 10
    assert abs(counts["a"] - 450) < 45
    assert place.is_monotonic_increasing
    assert np.histogram(place, 6, (0, ROWS))[0].min() > 65


def test_it_follows_the_seed_and_not_the_workers(tmp_path):
    folder = save(sorted_table(), tmp_path)
    first = sample(folder).features
    assert first.equals(sample(folder, workers=3).features)
    assert not first.equals(sample(folder, seed=1).features)


def test_many_groups_are_taken_whole_across_parts(tmp_path):
    visits = [f"s{n % 1500}_{n // 1500}" for n in range(ROWS)]
    folder = save(sorted_table(visit=visits), tmp_path)
    sizes = np.bincount(sample(folder, group="visit", group_pattern="^s[0-9]+").groups)
    assert (sizes == 4).sum() > 135
    assert (sizes != 4).sum() <= 15  # Rows that are there for a rare class.


def test_few_groups_are_all_thinned(tmp_path):
    table = sample(save(sorted_table(site=np.arange(ROWS) // 500), tmp_path), group="site")
    assert len(np.bincount(table.groups)) == 12


def test_times_keep_their_order(tmp_path):
    when = pd.date_range("2020-01-01", periods=ROWS, freq="h")[::-1]
    table = sample(save(sorted_table(when=when), tmp_path), time="when")
    assert (np.diff(table.times) < 0).all()
    assert np.ptp(table.features["place"]) > 0.95 * ROWS


def test_a_regression_target_gets_no_extra_rows_from_its_tails(tmp_path):
    y = np.where(np.arange(ROWS) % 60 == 7, 100 + np.arange(ROWS) // 600, np.arange(ROWS) % 11)
    table = sample(save(sorted_table(y=y), tmp_path))
    assert table.schema.task == "regression"
    assert (table.target >= 100).sum() < 25
