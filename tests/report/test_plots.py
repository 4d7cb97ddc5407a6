import base64
import io

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure
from PIL import Image

from eigenflow import InputError


def dots(figure):
    points = np.vstack([line.get_xydata() for line in figure.axes[0].lines])
    return points[np.argsort(points[:, 0])]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_each_chart_shows_in_a_notebook_whatever_the_names(study, awkward):
    plot = study(awkward, components="1-4").plot
    for name in ("scree", "scores", "loadings", "biplot", "score_by_k", "outliers", "loss_by_k"):
        figure = getattr(plot, name)()
        assert isinstance(figure, Figure)
        png = DisplayFormatter().format(figure)[0]["image/png"]
        png = base64.b64decode(png) if isinstance(png, str) else png
        assert Image.open(io.BytesIO(png)).format == "PNG"


def test_any_two_components_are_plotted_exactly(study, frame):
    result = study(frame)
    expected = result.pca.scores[["PC5", "PC2"]].sort_values("PC5").to_numpy()
    figure = result.plot.scores(5, 2)
    assert dots(figure) == pytest.approx(expected)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["high", "low"]


def test_a_few_rows_are_all_labelled_when_asked(study, frame):
    plot = study(frame.drop(columns="y").head(30)).plot
    assert not plot.scores().axes[0].texts
    for figure in (plot.scores(labels=True), plot.outliers(labels=True)):
        names = {text.get_text() for text in figure.axes[0].texts}
        assert names == {f"row {number}" for number in range(1, 31)}


def test_loadings_are_bars_or_lines_along_a_spectrum(study, frame, spectra):
    result = study(frame)
    bars = [bar.get_width() for bar in result.plot.loadings(1).axes[0].patches]
    assert bars == pytest.approx(result.pca.loadings["PC1"].tolist())
    result = study(spectra)
    line = result.plot.loadings(2).axes[0].lines[-1]
    assert line.get_ydata() == pytest.approx(result.pca.eigenvectors["PC2"].to_numpy())
    assert line.get_xdata()[:2].tolist() == [1600, 1590]


def test_a_chart_that_the_study_lacks_is_explained(study, frame):
    plot = study(frame.drop(columns="y")).plot
    for call, message in [
        (plot.score_by_k, "Give it a target"),
        (plot.curves, "no ordered columns"),
        (lambda: plot.biplot(0, 1), "from 1 to 5"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
