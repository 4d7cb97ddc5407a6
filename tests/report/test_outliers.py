from eigenflow.report.outliers import find_outliers


def test_counts_are_those_of_the_python_table(study, frame):
    result = study(frame)
    outliers = find_outliers(result)
    expected = result.pca.outliers()[["beyond_t2", "beyond_q"]].sum().tolist()
    assert [limit.beyond for limit in outliers.limits] == expected
    assert outliers.named == ()


def test_a_row_that_breaks_the_pattern_is_named_first(study, frame):
    frame.loc[7, ["a", "b"]] = 2.5, -6.0
    assert (
        find_outliers(study(frame.drop(columns=["d", "e"]), log_rows=True)).named[0][0] == "row 8"
    )


def test_the_list_owes_nothing_to_the_models_k(study, frame):
    few, every = (find_outliers(study(frame, components=k, log_rows=True)) for k in (1, 5))
    assert [name for name, _ in few.named] == [name for name, _ in every.named] != []
    assert [limit.title for limit in every.limits] == ["T²", "Q"]
