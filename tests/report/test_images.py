import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

from eigenflow.report.images import rebuild_images
from eigenflow.report.sample import draw_sample

DIGITS = load_digits(as_frame=True).frame.rename(columns={"target": "y"}).head(300)


def rebuild(result):
    return rebuild_images(result, draw_sample(result))


def pixels(picture):
    return 16 * (1 - np.asarray(Image.open(io.BytesIO(picture.png))).ravel() / 255)


@pytest.mark.parametrize("scaler", ["standard", "minmax", "none"])
def test_class_means_come_back_in_place_and_sharpen_with_k(study, scaler):
    gallery = rebuild(study(DIGITS, image_shape=(8, 8), scaler=scaler))
    mean = DIGITS.groupby("y").mean().loc[3].to_numpy()
    errors = {k: np.abs(pixels(pictures[3]) - mean).max() for k, pictures in gallery.strips}
    assert errors[None] < 0.05
    assert errors[50] < errors[10] < errors[1]


def test_single_rows_appear_only_when_asked(study):
    gallery = rebuild(study(DIGITS, image_shape=(8, 8), log_rows=True))
    originals = dict(gallery.strips)[None]
    assert pixels(originals[0]) == pytest.approx(DIGITS.iloc[0, :64].to_numpy(), abs=0.05)


def test_a_class_of_a_few_rows_is_left_out(study):
    few = DIGITS.drop(DIGITS.index[DIGITS["y"] == 9][3:])
    assert rebuild(study(few, image_shape=(8, 8))).labels == tuple("012345678")


def test_a_shape_that_the_columns_do_not_fill_gives_no_pictures(study, frame):
    result = study(frame)
    config = result.config.model_copy(update={"image_shape": (2, 2)})
    assert rebuild(replace(result, config=config)) is None
