import pytest

from eigenflow.report.canvas import new_axes
from eigenflow.report.models import describe_mistakes


def test_each_class_pairs_its_scores_without_and_with_pca(study, frame):
    comparison = study(frame).comparison
    label, rows, values = describe_mistakes(new_axes(), comparison)["naive-bayes"].per_class[0]
    arms = comparison.models["naive-bayes"].arms
    assert (label, rows) == ("high", (frame["y"] == "high").sum())
    recalls = [arms[arm].per_class.loc["high", "recall"] for arm in ("without_pca", "with_pca")]
    assert values[2:4] == pytest.approx(recalls)


def test_a_cut_confusion_matrix_loses_no_row_of_the_classes_it_shows(study, frame):
    frame["y"] = [f"c{row % 40:02}" for row in range(120)]
    mistakes = describe_mistakes(new_axes(), study(frame).comparison)["naive-bayes"]
    grid, _ = mistakes.confusions
    assert len(mistakes.per_class) == 40
    assert (len(grid.rows), grid.columns[-1]) == (30, "(others)")
    assert {sum(int(text) for text, _ in cells) for _, cells in grid.rows} == {3}
