"""The look that all charts share, and their way into the page.

No text of the user's is ever drawn. matplotlib would read `$x$` as maths, hide `_x` from legends
and lack the glyphs of most scripts, so the page sets names beside or over the picture.
"""

import base64
import io
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator
from PIL import Image

from eigenflow.report.formats import tick

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#222222")
# From Paul Tol's muted palette, for more classes than that. Shapes tell close colours apart.
MORE_COLOURS = ("#882255", "#999933", "#332288", "#44aa99", "#aa4499", "#ddcc77", "#117733")
MARKERS = ("o", "^", "s", "D", "v")
INK, GREY, FAINT = "#30363d", "#8c959f", "#e6e9ed"

WIDTH, HEIGHT = 480, 310
"""A chart's size in CSS pixels."""
PLOT_AREA = (0.14, 0.15, 0.83, 0.72)
_PIXELS_PER_INCH = 96
_SHARPNESS = 1.75


@dataclass(frozen=True)
class Picture:
    png: bytes
    alt: str

    @property
    def uri(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


def new_axes(
    xlabel: str,
    ylabel: str,
    size: tuple[int, int] = (WIDTH, HEIGHT),
    area: tuple[float, float, float, float] = PLOT_AREA,
) -> Axes:
    """Axes on a figure of their own. The layout is fixed, as solving one doubles the cost."""
    inches = (size[0] / _PIXELS_PER_INCH, size[1] / _PIXELS_PER_INCH)
    figure = Figure(inches, dpi=_PIXELS_PER_INCH * _SHARPNESS, facecolor="white")
    figure.set_layout_engine("none")
    axes = figure.add_axes(area, facecolor="white", axisbelow=True)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=9, labelcolor=INK)
    axes.grid(color=FAINT, linewidth=0.7)
    for axis, label, place in (
        (axes.xaxis, xlabel, (0.5, -0.1 * HEIGHT / size[1])),
        (axes.yaxis, ylabel, (-0.122 * WIDTH / size[0], 0.5)),
    ):
        axis.set_label_text(label, size=9.5, color=INK)
        axis.set_label_coords(*place)
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda value, _: tick(value))
    return axes


def use_log_y(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(lambda value, _: tick(value))
    axes.yaxis.set_minor_locator(NullLocator())


def add_legend(axes: Axes) -> None:
    """Name the labelled lines above the plot, where they hide nothing."""
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(-0.1, 1),
        ncols=4,
        frameon=False,
        fontsize=8.5,
        labelcolor=INK,
        borderpad=0,
        columnspacing=1.1,
        handlelength=1.6,
        handletextpad=0.4,
        markerscale=0.8,
        labelspacing=0.25,
    )


def finish(axes: Axes, alt: str) -> Picture:
    canvas = FigureCanvasAgg(axes.figure)  # type: ignore[arg-type]
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba()))
    # A palette makes the file a third of the size, and quicker to compress than it takes to find.
    image = image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    # It averages white with the faintest edges, which would show against the page.
    image.putpalette([255 if level > 250 else level for level in image.getpalette() or ()])
    return encode(image, alt)


def encode(image: Image.Image, alt: str) -> Picture:
    file = io.BytesIO()
    image.save(file, "png", compress_level=3)
    return Picture(file.getvalue(), alt)
