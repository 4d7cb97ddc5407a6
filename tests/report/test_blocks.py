import numpy as np
import pandas as pd
import pytest

from eigenflow.report.blocks import draw_curves, find_blocks
from eigenflow.report.canvas import new_axes
from eigenflow.report.page import render
from eigenflow.report.sample import draw_sample

pytestmark = pytest.mark.filterwarnings("error")
NOISE = np.random.default_rng(0).normal(size=(60, 40))


def test_a_spectrum_is_drawn_as_curves_and_other_columns_as_before(study, spectra):
    spectra.iloc[3, 7] = np.nan
    html = render(study(spectra.assign(moisture=NOISE[:40, 0]))).html
    assert "Loadings along the axis" in html
    assert html.count("Histograms of") == html.count("Histograms of moisture") == 1


def test_curves_are_means_unless_rows_may_be_shown(study, spectra):
    result, axes = study(spectra), new_axes()
    (block,) = find_blocks(result)
    draw_curves(axes, result, draw_sample(result), block, single_rows=False)
    drawn = np.array([line.get_ydata() for line in axes.lines])
    assert drawn == pytest.approx(spectra.groupby("y").mean().to_numpy())
    assert axes.get_xlim() == (1600, 1110)


def test_an_embedding_gets_no_picture_per_dimension(study):
    for frame in (pd.DataFrame({"text": list(NOISE)}), pd.DataFrame(NOISE).add_prefix("e")):
        html = render(study(frame)).html
        assert "dimensions of one vector" in html
        assert "Histograms of" not in html


def test_numbered_questions_are_columns_like_any(study):
    answers = pd.DataFrame((NOISE + 3).round().clip(1, 5)).add_prefix("q")
    assert find_blocks(study(answers)) == []
