from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenflow.report.canvas import SQUARE, new_axes, set_up
from eigenflow.report.labels import Labels

AXES = new_axes()


@settings(max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.floats(0.2, 0.8), st.floats(0.2, 0.8)), min_size=1, max_size=8))
def test_all_arrows_are_named_inside_the_plot_and_apart(tips):
    set_up(AXES, "", "", SQUARE)
    AXES.set(xlim=(0, 1), ylim=(0, 1))
    Labels(AXES).add(["a rather long column 123"] * len(tips), np.array(tips), bold=True)
    boxes = [text.get_window_extent().padded(-1) for text in AXES.texts]
    assert len(boxes) == len(tips)
    assert all(AXES.bbox.x0 <= box.x0 < box.x1 <= AXES.bbox.x1 for box in boxes)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
