import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from eigenflow.report.canvas import new_axes, snapshot
from eigenflow.report.curves import eigenvalues, score_by_k, variance

pytestmark = pytest.mark.filterwarnings("error")


def blue_width(picture):
    """The share of the picture's columns, below its legend, that hold the first model's colour."""
    red, _, blue = np.asarray(Image.open(io.BytesIO(picture.png)).convert("RGB"), int)[45:].T
    return (blue - red > 100).any(axis=1).mean()


def test_one_point_shows_and_only_an_outer_curve_gets_the_line_without_pca(study, frame):
    comparison = study(frame).comparison
    model = comparison.models["naive-bayes"]

    def draw(curve_from):
        one = replace(model.reductions["with_pca"], curve=model.curve[[2]], curve_from=curve_from)
        point = replace(model, reductions={"with_pca": one})
        axes = new_axes()
        return snapshot(
            axes, score_by_k(axes, replace(comparison, models={"naive-bayes": point}), 5)
        )

    assert 0 < blue_width(draw("inner")) < 0.1
    assert blue_width(draw("outer")) > 0.4


def test_a_chart_keeps_nothing_of_the_one_before(study, frame):
    steep = study(frame.drop(columns="y") * [1e6, 1, 1, 1, 1], scaler="none").spectrum
    used, new = new_axes(), new_axes()
    snapshot(used, eigenvalues(used, steep, 1, []))
    assert used.get_yscale() == "log"
    assert snapshot(used, variance(used, steep, 2)) == snapshot(new, variance(new, steep, 2))
