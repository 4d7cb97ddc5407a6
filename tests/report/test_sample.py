import numpy as np
import pandas as pd

from eigenflow.report.sample import draw_sample


def test_a_long_table_is_sampled_but_counted_whole(study):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(25_000, 2)), columns=["a", "b"])
    result = study(frame.assign(y=frame["a"] > 1), components=1, sample_rows=200)
    sample = draw_sample(result)
    assert len(sample.matrix) == 20_000
    assert sample.groups[1].rows == (frame["a"] > 1).sum()
    assert sample.matrix[sample.codes == 1, 0].min() > sample.matrix[sample.codes == 0, 0].max()


def test_the_smallest_of_many_classes_share_a_group(study, frame):
    frame["y"] = [f"c{row % 20:02}" for row in range(112)] + ["a rare one", "another"] * 4
    *named, others = draw_sample(study(frame)).groups
    assert len({(group.colour, group.marker) for group in named}) == 20
    assert (others.label, others.rows) == ("2 other classes", 8)


def test_a_mostly_zero_target_gives_no_empty_group(study, frame):
    frame["y"] = np.where(frame["a"] > 1, frame["a"], 0.0)
    groups = draw_sample(study(frame, models=["linear"], task="regression")).groups
    assert [group.label for group in groups] == ["up to 0", "above 0"]
    assert groups[1].rows == (frame["a"] > 1).sum()


def test_classes_from_a_threshold_show_it(study, frame):
    groups = draw_sample(study(frame.assign(y=frame["a"] + frame["c"]), threshold=0.5)).groups
    assert [group.label for group in groups] == ["0 (< 0.5)", "1 (≥ 0.5)"]
