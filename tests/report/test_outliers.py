from eigenflow.report.outliers import find_outliers
from eigenflow.report.sample import draw_sample


def find(result):
    return find_outliers(result, draw_sample(result))


def test_counts_are_those_of_the_python_table(study, frame):
    result = study(frame)
    outliers = find(result)
    expected = result.pca.outliers(2)[["beyond_t2", "beyond_q"]].sum().tolist()
    assert [limit.beyond for limit in outliers.limits] == expected
    assert outliers.named == ()


def test_a_row_that_breaks_the_pattern_is_named_first(study, frame):
    frame.loc[7, ["a", "b"]] = 2.5, -6.0
    assert find(study(frame, components=4, log_rows=True)).named[0][0] == "row 8"


def test_a_study_that_keeps_everything_still_gets_a_q_limit(study, frame):
    outliers = find(study(frame, components=5))
    assert outliers.k < 5
    assert [limit.title for limit in outliers.limits] == ["T²", "Q"]
