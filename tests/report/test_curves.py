import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from eigenflow.report.curves import score_by_k

pytestmark = pytest.mark.filterwarnings("error")


def blue_width(picture):
    """The share of the picture's columns, below its legend, that hold the first model's colour."""
    red, _, blue = np.asarray(Image.open(io.BytesIO(picture.png)).convert("RGB"), int)[70:].T
    return (blue - red > 100).any(axis=1).mean()


def test_one_point_shows_and_only_an_outer_curve_gets_the_line_without_pca(study, frame):
    comparison = study(frame).comparison
    model = comparison.models["naive-bayes"]

    def draw(curve_from):
        one = replace(model.reductions["with_pca"], curve=model.curve[[2]], curve_from=curve_from)
        point = replace(model, reductions={"with_pca": one})
        return score_by_k(replace(comparison, models={"naive-bayes": point}), rank=5)

    assert 0 < blue_width(draw("inner")) < 0.1
    assert blue_width(draw("outer")) > 0.4
