import numpy as np
import pandas as pd
import pytest

from eigenflow.report.features import MOST_FEATURES, describe_features
from eigenflow.report.sample import draw_sample


def describe(result):
    return describe_features(result, draw_sample(result))


def test_statistics_and_correlations_are_pandas(study, frame):
    frame.loc[:9, "c"] = np.nan
    features = describe(study(frame))
    for feature in features.numeric:
        assert feature.statistics == pytest.approx(frame[feature.name].describe().iloc[1:].tolist())
    assert [feature.missing for feature in features.numeric] == [0, 0, 10, 0, 0]
    _, cells = features.correlations.rows[0]
    assert cells[1][0] == f"{frame['a'].corr(frame['b']):.2f}"


def test_histograms_follow_the_classes(study, frame):
    high, low = describe(study(frame)).numeric[0].histograms
    assert np.flatnonzero(low).max() <= np.flatnonzero(high).min()


def test_one_wild_value_does_not_flatten_a_histogram(study):
    values = np.random.default_rng(0).normal(size=(1000, 2))
    values[0, 0] = 1e6
    feature = describe(study(pd.DataFrame(values, columns=["wild", "tame"]))).numeric[0]
    assert feature.span[1] < 5
    assert feature.statistics[-1] == 1e6


def test_a_wide_table_shows_the_features_that_tell(study, frame):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(120, 300))).add_prefix("noise")
    names = [feature.name for feature in describe(study(noise.join(frame))).numeric]
    assert len(names) == MOST_FEATURES
    assert {"a", "b"} <= set(names)


def test_rare_levels_are_not_named(study, frame):
    frame["town"] = ["north", "south"] * 59 + ["tiny hamlet", "lone farm"]
    bars = dict(describe(study(frame)).categorical[0].bars)
    assert list(bars) == ["north", "south", "(2 others)"]
    assert sum(shares.sum() for shares in bars.values()) == pytest.approx(1)
    assert "lone farm" in dict(describe(study(frame, log_rows=True)).categorical[0].bars)
