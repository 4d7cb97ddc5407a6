import numpy as np

from eigenflow.report.clouds import snap


def test_snapped_dots_stay_close_but_lose_their_exact_values():
    points = np.column_stack([np.random.default_rng(0).normal(size=5000), np.full(5000, 7.0)])
    snapped = snap(points)
    assert len(np.unique(snapped[:, 0])) <= 121
    assert (np.abs(snapped - points) <= np.ptp(points, axis=0) / 200).all()
