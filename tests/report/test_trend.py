from datetime import datetime

from eigenflow.report.canvas import new_axes
from eigenflow.report.history import History, Point
from eigenflow.report.trend import draw_trends


def test_pca_alone_has_a_drift_chart_once_two_runs_have_drifted():
    points = [
        Point(datetime(2026, 3, day), "id", 2, None, None, None, angle, angle == 30)
        for day, angle in enumerate([None, 2.0, 30.0], start=1)
    ]
    assert draw_trends(new_axes(), History(tuple(points[:2]))) == []
    (drift,) = draw_trends(new_axes(), History(tuple(points)))
    assert drift.alt == "Drift over 2 runs, 1 of them with an alarm."
