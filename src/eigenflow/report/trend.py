"""The chart of a scheduled study's history."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eigenflow.report.canvas import COLOURS, INK, Picture, add_legend, set_up, snapshot
from eigenflow.report.history import History


def draw_trends(axes: Axes, history: History) -> list[Picture]:
    """The gain and the drift across runs, each if at least two runs have one."""
    runs = list(enumerate(history.points, start=1))
    gains = np.array([(n, p.gain, *p.interval) for n, p in runs if p.interval], dtype=float)
    drifts = np.array(
        [(n, p.drift_angle, p.drift_alarm) for n, p in runs if p.drift_angle is not None]
    )
    charts = ((_gain, gains), (_drift, drifts))
    return [snapshot(axes, draw(axes, rows)) for draw, rows in charts if len(rows) > 1]


def _gain(axes: Axes, rows: np.ndarray) -> str:
    run, gain, low, high = rows.T
    set_up(axes, "run", "gain from PCA")
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    axes.plot(run, gain, "o-", color=COLOURS[0], ms=3.5, label="gain")
    axes.fill_between(run, low, high, color=COLOURS[0], alpha=0.15, lw=0, label="95% interval")
    axes.axhline(0, color=INK, lw=0.8)
    add_legend(axes)
    return f"The gain from PCA and its interval over {len(run)} runs."


def _drift(axes: Axes, rows: np.ndarray) -> str:
    run, angle, alarm = rows.T
    set_up(axes, "run", "drift, in degrees")
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    axes.plot(run, angle, "o-", color=COLOURS[0], ms=3.5, label="angle to the reference")
    axes.plot(run[alarm > 0], angle[alarm > 0], "X", color=COLOURS[5], ms=9, label="alarm")
    axes.set_ylim(bottom=0)
    add_legend(axes)
    return f"Drift over {len(run)} runs, {alarm.sum():.0f} of them with an alarm."
