"""The chart of the neighbours that rows keep. Its numbers are in `Neighbours.curve`."""

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from eigenflow.report.canvas import COLOURS, GREY, add_legend
from eigenflow.report.curves import along_k, ring
from eigenflow.report.formats import percent
from eigenflow.search.neighbours import Neighbours
from eigenflow.search.overlap import NEAREST


def draw_neighbours(axes: Axes, neighbours: Neighbours) -> str:
    curve, k = neighbours.curve, neighbours.components
    along_k(axes, int(curve.index[-1]), f"{NEAREST} nearest rows kept")
    axes.set_ylim(0, 1.05)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.fill_between(curve.index, curve["low"], curve["high"], color=COLOURS[0], alpha=0.25, lw=0)
    axes.plot(curve["kept"], color=COLOURS[0], label="PCA")
    axes.plot(curve["first"], color=COLOURS[1], ls="--", label="first k numbers")
    if neighbours.wanted is not None:
        axes.axhline(neighbours.wanted, color=GREY, ls=":", lw=1, label="wanted")
    kept = curve.loc[k, "kept"]
    ring(axes, k, kept, label=f"k = {k}")
    add_legend(axes)
    return f"Nearest rows kept by number of components: {percent(kept)} at k = {k}."
