"""The look that all charts share, and their way into the page.

A chart is a function that draws on the axes it is given, and returns its description. `result.plot`
gives it new axes. The page draws all its charts on the same ones, as making axes and their ticks
costs more than drawing them.
"""

import base64
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator, NullLocator
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike
from PIL import Image

from eigenflow.report.formats import tick

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#222222")
# From Paul Tol's muted palette, for more classes than that. Shapes tell close colours apart.
MORE_COLOURS = ("#882255", "#999933", "#332288", "#44aa99", "#aa4499", "#ddcc77", "#117733")
MARKERS = ("o", "^", "s", "D", "v")
INK, GREY, FAINT = "#30363d", "#8c959f", "#e6e9ed"

# Lengths are in CSS pixels.
WIDTH, HEIGHT, SQUARE = 396, 220, 380
"""Of the plot, without its margins."""
LETTER, LINE = 7.2, 14
SHARPNESS = 1.75
_LEFT, _RIGHT, _TOP, _BOTTOM = 68, 16, 8, 46
_PIXELS_PER_INCH = 96


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    style: str
    """As classes: matplotlib's words for its alignments and its weight."""
    angle: float


@dataclass(frozen=True)
class Picture:
    """Positions are in CSS pixels, from the top left."""

    png: bytes
    alt: str
    size: tuple[float, ...] = ()
    plot: tuple[float, ...] = ()
    """Its left, top, width and height."""
    labels: tuple[Label, ...] = ()
    points: tuple[list[int], ...] = ()
    """What the reader can point at."""

    @property
    def uri(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


class Chart(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi="figure")
        return file.getvalue(), {"width": round(self.get_figwidth() * _PIXELS_PER_INCH)}


def new_axes() -> Axes:
    """On a figure of their own. The layout is fixed, as solving one doubles the cost."""
    figure = Chart(dpi=_PIXELS_PER_INCH * SHARPNESS, facecolor="white")
    figure.set_layout_engine("none")
    FigureCanvasAgg(figure)
    axes = figure.add_axes((0, 0, 1, 1), facecolor="white", axisbelow=True)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=10, labelcolor=INK)
    axes.grid(color=FAINT, linewidth=0.7)
    return axes


def set_up(axes: Axes, xlabel: str, ylabel: str, height: int = HEIGHT) -> None:
    """Start a chart, in place of any other. Unlike `axes.clear`, this keeps the ticks."""
    for artist in (*axes.lines, *axes.collections, *axes.texts, axes.get_legend()):
        if artist:
            artist.remove()
    axes.relim()
    axes.set(xscale="linear", yscale="linear", xlim=(0, 1), ylim=(0, 1))
    axes.autoscale()
    _lay_out(axes, (_LEFT, _BOTTOM, WIDTH, height), (_RIGHT, _TOP))
    for axis, label, place in (
        (axes.xaxis, xlabel, (0.5, -25 / height)),
        (axes.yaxis, ylabel, (-50 / WIDTH, 0.5)),
    ):
        axis.set_label_text(label, size=10, color=INK)
        axis.set_label_coords(*place)
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda value, _: tick(value))


def pad(axes: Axes, left: float = 0, right: float = 0, top: float = 0) -> None:
    """Grow the figure around its plot."""
    x, y, width, height = np.array(axes.bbox.bounds) / SHARPNESS
    margins = np.subtract(axes.figure.bbox.max, axes.bbox.max) / SHARPNESS
    _lay_out(axes, (x + left, y, width, height), np.add(margins, (right, top)))


def _lay_out(axes: Axes, plot: tuple[float, ...], right_and_top: ArrayLike) -> None:
    box = Bbox.from_bounds(*plot)
    size = box.max + np.asarray(right_and_top)
    axes.figure.set_size_inches(size / _PIXELS_PER_INCH)  # type: ignore[union-attr]
    axes.set_position(Bbox(box.get_points() / size))


def use_log_y(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(lambda value, _: tick(value))
    axes.yaxis.set_minor_locator(NullLocator())


def add_legend(axes: Axes) -> None:
    """Name the labelled lines above the plot, where they hide nothing."""
    widths = [LETTER * len(label) + 34 for label in axes.get_legend_handles_labels()[1]]
    room = WIDTH + _LEFT
    columns = len(widths) if sum(widths) <= room else max(1, int(room // max(widths)))
    pad(axes, top=(LINE + 3) * -(-len(widths) // columns))
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(-0.14, 1),
        ncols=columns,
        frameon=False,
        fontsize=9.5,
        labelcolor=INK,
        borderpad=0,
        columnspacing=1,
        handlelength=1.4,
        handletextpad=0.4,
        markerscale=0.8,
        labelspacing=0.25,
    )


def snapshot(axes: Axes, alt: str, points: ArrayLike = (), bare: bool = False) -> Picture:
    """The chart as a bitmap, with the places of `points`, which are in its own units.

    Names are left for the page to set over it: matplotlib lacks the letters of most scripts. If
    `bare`, so is the axes' text, which takes half of the time to draw.
    """
    size = np.array(axes.figure.bbox.size) / SHARPNESS

    def pixels(shown: np.ndarray) -> np.ndarray:
        return shown / SHARPNESS * (1, -1) + (0, size[1])

    def lifted(text: Text) -> Label:
        x, y = pixels(text.get_transform().transform(text.get_position())).round(1).tolist()
        style = text.get_horizontalalignment(), text.get_verticalalignment(), text.get_fontweight()
        return Label(text.get_text(), x, y, "{} v-{} {}".format(*style), text.get_rotation())

    texts = [*axes.texts, *(_axis_texts(axes) if bare else ())]
    for text in texts:
        text.set_visible(False)
    png = encode(_bitmap(axes))
    for text in texts:
        text.set_visible(True)
    left, bottom, width, height = (np.array(axes.bbox.bounds) / SHARPNESS).round().tolist()
    places = pixels(axes.transData.transform(np.reshape(points, (-1, 2))))
    return Picture(
        png,
        alt,
        tuple(size.round().tolist()),
        (left, round(size[1] - bottom - height), width, height),
        tuple(map(lifted, texts)),
        tuple(places.round().astype(int).tolist()),
    )


def _axis_texts(axes: Axes) -> Iterator[Text]:
    for axis in (axes.xaxis, axes.yaxis):
        low, high = sorted(axis.get_view_interval())
        ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=True)
        yield from (text for place, text in ticks if low <= place <= high)
        yield axis.label


def _bitmap(axes: Axes) -> Image.Image:
    canvas = cast(FigureCanvasAgg, axes.figure.canvas)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba()))
    # A palette makes the file a third of the size, and quicker to compress than it takes to find.
    image = image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    # It averages white with the faintest edges, which would show against the page.
    image.putpalette([255 if level > 250 else level for level in image.getpalette() or ()])
    return image


def encode(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "png", compress_level=3)
    return file.getvalue()
